//! The two servers that a cluster can be made of, and their command lines.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::run;
use crate::{install, repository};

#[derive(Clone, Debug)]
pub enum Program {
    Klamm { binary: PathBuf },
    Kafka { class_path: String, jvm: Jvm },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jvm {
    /// The flags and the 1 GiB heap of Kafka's own start script. For measuring.
    Stock,
    /// Starts soon and stays small. For checking behaviour.
    Quick,
}

impl Jvm {
    /// `java`, ready for a main class and its arguments.
    pub fn command(self, class_path: &str) -> Command {
        let flags = match self {
            Self::Stock => {
                "-server -Xms1G -Xmx1G -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 \
                 -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15"
            }
            Self::Quick => "-Xmx512M -XX:+UseSerialGC -XX:TieredStopAtLevel=1",
        };
        let logging = format!("-Dlog4j2.configurationFile={}", repository().join("compat/log4j2.properties").display());
        let mut java = Command::new("java");
        java.args(flags.split(' ')).args([&logging, "-cp", class_path]);
        java
    }
}

impl Program {
    pub fn klamm(binary: impl AsRef<Path>) -> Result<Self> {
        let binary = binary.as_ref();
        let binary = binary.canonicalize().with_context(|| format!("no Klamm binary at {}", binary.display()))?;
        Ok(Self::Klamm { binary })
    }

    /// Installs Apache Kafka if need be.
    pub fn kafka(jvm: Jvm) -> Result<Self> {
        Ok(Self::Kafka { class_path: install::kafka_class_path()?, jvm })
    }

    /// Whatever must happen to an empty data folder before the first start.
    pub(crate) fn format(&self, properties: &Path) -> Result<()> {
        if let Self::Kafka { class_path, .. } = self {
            let arguments = ["kafka.tools.StorageTool", "format", "--cluster-id", "S2xhbW1SZWZlcmVuY2UwMQ", "--config"];
            run(Jvm::Quick.command(class_path).args(arguments).arg(properties))?;
        }
        Ok(())
    }

    /// The command line of one node.
    pub fn serve(&self, properties: &Path) -> Command {
        let (mut command, entry) = match self {
            Self::Klamm { binary } => (Command::new(binary), "serve"),
            Self::Kafka { class_path, jvm } => (jvm.command(class_path), "kafka.Kafka"),
        };
        command.arg(entry).arg(properties);
        command
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Klamm { .. } => f.write_str("Klamm"),
            Self::Kafka { .. } => write!(f, "Apache Kafka {}", install::KAFKA_VERSION),
        }
    }
}
