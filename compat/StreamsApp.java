import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;

/**
 * Two instances of an ordinary Kafka Streams application with exactly-once processing. Its arguments are "count" or
 * "join", the application's id, which is also the stem of its topics' names, the group protocol, the bootstrap servers
 * and a folder for state. It prints what each instance knows of the others, and exits if one of them fails.
 */
public final class StreamsApp {
    private static final int INSTANCES = 2;
    /** Long enough that a transaction is open whenever there is input. */
    private static final Duration WORK_PER_RECORD = Duration.ofMillis(2);

    private StreamsApp() {}

    public static void main(String[] arguments) throws InterruptedException {
        String id = arguments[1];
        List<KafkaStreams> instances = new ArrayList<>();
        for (int number = 0; number < INSTANCES; number++) {
            var settings = settings(id, arguments[2], arguments[3], arguments[4] + "/" + number);
            boolean counts = arguments[0].equals("count");
            // Apache Kafka fails the heartbeat of a member with an endpoint if its topics are not co-partitioned.
            if (counts) {
                // Only a name: nothing listens there, and nothing connects.
                settings.put("application.server", "instance-" + number + ".invalid:1");
            }
            var instance = new KafkaStreams(counts ? count(id) : join(id), settings);
            instance.setUncaughtExceptionHandler(error -> {
                System.out.println("failed with " + error + ", caused by " + error.getCause());
                Runtime.getRuntime().halt(1);
                return null;
            });
            instances.add(instance);
        }
        instances.forEach(KafkaStreams::start);
        for (String last = ""; ; Thread.sleep(200)) {
            String known = instances.stream().map(StreamsApp::knowledge).toList().toString();
            if (!known.equals(last)) {
                System.out.println(known);
                last = known;
            }
        }
    }

    /** Writes "WORD=N" for the Nth record whose value is WORD. */
    private static Topology count(String id) {
        var builder = new StreamsBuilder();
        builder.<String, String>stream(id + "-in")
                .peek((key, word) -> LockSupport.parkNanos(WORK_PER_RECORD.toNanos()))
                .groupBy((key, word) -> word, Grouped.as("words"))
                .count(Materialized.as("counts"))
                .toStream()
                .mapValues((word, count) -> word + "=" + count)
                .to(id + "-out");
        return builder.build();
    }

    private static Topology join(String id) {
        var builder = new StreamsBuilder();
        builder.<String, String>stream(id + "-six")
                .join(builder.<String, String>table(id + "-three"), (left, right) -> left + right)
                .to(id + "-out");
        return builder.build();
    }

    private static String knowledge(KafkaStreams instance) {
        if (!instance.state().isRunningOrRebalancing()) {
            return "not running";
        }
        var all = instance.metadataForAllStreamsClients();
        int partitions = all.stream().mapToInt(other -> other.topicPartitions().size()).sum();
        return all.size() + " endpoints with " + partitions + " partitions";
    }

    private static Properties settings(String id, String protocol, String bootstrap, String folder) {
        var settings = new Properties();
        settings.put("application.id", id);
        settings.put("group.protocol", protocol);
        settings.put("bootstrap.servers", bootstrap);
        settings.put("state.dir", folder);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("replication.factor", 3);
        // Without a cache, each input gives one output.
        settings.put("statestore.cache.max.bytes", 0);
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        if (protocol.equals("classic")) {
            settings.put("num.standby.replicas", 1);
            settings.put("session.timeout.ms", 10_000);
            settings.put("heartbeat.interval.ms", 500);
        }
        return settings;
    }
}
