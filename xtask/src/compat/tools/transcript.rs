//! Commands and what they should print. `compat/README.md` gives the format.

use anyhow::{Context, Result};

pub struct Step<'a> {
    pub line_number: usize,
    pub command: &'a str,
    /// It runs again until it prints what is expected.
    pub repeats: bool,
    pub input: String,
    pub expected: Vec<&'a str>,
}

impl Step<'_> {
    pub fn accepts(&self, lines: &[String]) -> bool {
        lines.len() == self.expected.len() && self.expected.iter().zip(lines).all(|(pattern, line)| fits(pattern, line))
    }
}

pub fn parse(text: &str) -> Result<Vec<Step<'_>>> {
    let mut steps: Vec<Step> = Vec::new();
    for (line_number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        if let Some((mark @ ("$" | "?"), command)) = line.split_once(' ') {
            steps.push(Step { line_number, command, repeats: mark == "?", input: String::new(), expected: Vec::new() });
            continue;
        }
        let step = steps.last_mut().with_context(|| format!("line {line_number} comes before any command"))?;
        match line.strip_prefix("< ") {
            Some(input) => step.input.extend([input, "\n"]),
            None => step.expected.push(line),
        }
    }
    Ok(steps)
}

/// The lines of some output without padding, empty lines and the frames of stack traces.
pub fn tidy(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.starts_with("\tat ") && !line.starts_with("\t... "));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty()).collect()
}

/// In a pattern, `*` stands for one or more characters of a word, and a final `…` for the rest of the line.
fn fits(pattern: &str, line: &str) -> bool {
    let Some((fixed, pattern)) = pattern.split_once('*') else {
        return pattern.strip_suffix('…').map_or(pattern == line, |start| line.starts_with(start));
    };
    line.strip_prefix(fixed).is_some_and(|line| {
        let word = line.char_indices().take_while(|(_, character)| *character != ' ');
        word.map(|(at, character)| &line[at + character.len_utf8()..]).any(|rest| fits(pattern, rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_within_a_word_and_is_never_empty() {
        assert!(fits("id: * host: *:9", "id: a:b host: h:1:9"));
        assert!(!fits("id: * end", "id: a b end"));
        assert!(!fits("id:* end", "id: end"));
        assert!(fits("* failed: …", "it failed: for some reason"));
        assert!(!fits("failed", "failed badly"));
    }

    #[test]
    fn a_step_accepts_neither_more_nor_fewer_lines() {
        let steps = parse("# why\n? tool --flag\n< in\na *\n\n$ other\n").unwrap();
        assert_eq!((steps.len(), steps[0].repeats, steps[0].input.as_str()), (2, true, "in\n"));
        assert!(steps[0].accepts(&tidy("\n  a \t b\n\tat Frame\n")));
        assert!(!steps[0].accepts(&tidy("a b\na c")) && !steps[0].accepts(&[]));
        assert!(!steps[1].accepts(&tidy("noise")));
    }
}
