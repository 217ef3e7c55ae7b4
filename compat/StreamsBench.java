import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Locale;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/** Java's side of `cargo xtask bench-streams`. crates/streams/examples/bench.rs is the same in Rust, and tells its input. */
public final class StreamsBench {
    private static final Serde<String> TEXT = Serdes.String();

    private StreamsBench() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            run(line.split(" "));
            System.out.println("done");
        }
    }

    private static void run(String[] words) throws InterruptedException {
        Duration window = Duration.ofMillis(Long.parseLong(words[1]));
        Duration grace = Duration.ofMillis(Long.parseLong(words[2]));
        StreamsBuilder builder = new StreamsBuilder();
        AtomicLong read = new AtomicLong();
        Function<String, KStream<String, String>> input =
            topic -> builder.stream(topic, Consumed.with(TEXT, TEXT)).peek((key, value) -> read.incrementAndGet());
        switch (words[0]) {
            case "stateless" -> input.apply("left")
                .filter((key, value) -> !value.startsWith("a"))
                .mapValues(value -> value.toUpperCase(Locale.ROOT))
                .to("out", Produced.with(TEXT, TEXT));
            case "count" -> input.apply("left")
                .groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(window, grace))
                .count(Materialized.as("counts"))
                .toStream()
                .to("out", Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, window.toMillis()), Serdes.Long()));
            case "join" -> input.apply("left")
                .join(
                    input.apply("right"),
                    (String left, String right) -> left + right,
                    JoinWindows.ofTimeDifferenceAndGrace(window, grace),
                    StreamJoined.with(TEXT, TEXT, TEXT).withStoreName("pairs"))
                .to("out", Produced.with(TEXT, TEXT));
            case "look-up" -> input.apply("left")
                .join(builder.table("right", Consumed.with(TEXT, TEXT), Materialized.as("rows")), (String value, String row) -> row)
                .to("out", Produced.with(TEXT, TEXT));
            default -> throw new IllegalArgumentException("no topology is called " + words[0]);
        }

        Properties settings = new Properties();
        for (int place = 4; place < words.length; place++) {
            String[] setting = words[place].split("=", 2);
            settings.put(setting[0], setting[1]);
        }
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        // The work of a look-up is the restore, which comes before its first record.
        waitFor(streams, read, words[0].equals("look-up") ? 0 : 1, 1);
        System.out.println("begun");
        waitFor(streams, read, Long.parseLong(words[3]), 20);
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }

    private static void waitFor(KafkaStreams streams, AtomicLong read, long records, long intervalMs) throws InterruptedException {
        while (read.get() < records) {
            if (streams.state() == KafkaStreams.State.ERROR) {
                System.exit(1);
            }
            Thread.sleep(intervalMs);
        }
    }
}
