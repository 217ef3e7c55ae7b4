import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Exit;
import org.apache.kafka.common.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Runs Kafka's command-line tools one after another in one JVM, since starting a JVM costs more than most tools do.
 * Its one argument is the bootstrap servers.
 *
 * <p>A command is a line of words between tabs: a file for standard input, then a main class and its arguments. The
 * reply is each line of output behind "| ", then the exit status.
 */
public final class ToolHost {
    private static final List<Runnable> SHUTDOWN_HOOKS = new ArrayList<>();
    private static Integer exitStatus;

    private ToolHost() {}

    /** Unwinds a tool that asked to exit. */
    private static final class Exited extends Error {
        private static final long serialVersionUID = 1;
    }

    public static void main(String[] arguments) throws IOException {
        Stage.bootstrap = arguments[0];
        // The log binds to the real standard error now, and so stays out of the tools' output.
        LoggerFactory.getLogger(ToolHost.class);
        var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var replies = System.out;
        var printed = new ByteArrayOutputStream();
        var capture = new PrintStream(printed, true, StandardCharsets.UTF_8);
        System.setOut(capture);
        System.setErr(capture);
        Exit.setShutdownHookAdder((name, hook) -> SHUTDOWN_HOOKS.add(hook));
        Exit.setExitProcedure((status, message) -> {
            if (exitStatus == null) {
                exitStatus = status;
                // A tool that catches everything goes on to complain of being unwound, so its output ends here.
                printed.write(0);
            }
            throw new Exited();
        });
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
            String[] words = line.split("\t");
            printed.reset();
            System.setIn(new ByteArrayInputStream(Files.readAllBytes(Path.of(words[0]))));
            int status = run(words[1], Arrays.copyOfRange(words, 2, words.length));
            printed.toString(StandardCharsets.UTF_8).split("\0", -1)[0].lines().forEach(l -> replies.println("| " + l));
            replies.println(status);
        }
    }

    private static int run(String mainClass, String[] arguments) {
        exitStatus = null;
        try {
            Class.forName(mainClass).getMethod("main", String[].class).invoke(null, (Object) arguments);
        } catch (ReflectiveOperationException error) {
            if (exitStatus == null) {
                System.out.println(error instanceof InvocationTargetException ? error.getCause() : error);
                exitStatus = 1;
            }
        }
        SHUTDOWN_HOOKS.forEach(Runnable::run);
        SHUTDOWN_HOOKS.clear();
        return exitStatus == null ? 0 : exitStatus;
    }

    /** Stages what no tool can, such as an open transaction or a live member. README.md lists its verbs. */
    public static final class Stage {
        private static final Map<String, KafkaProducer<String, String>> PRODUCERS = new HashMap<>();
        private static final Map<String, Thread> MEMBERS = new ConcurrentHashMap<>();
        private static final Duration POLL = Duration.ofMillis(100);
        private static final long LONG_AGO = 1_600_000_000_000L;
        private static String bootstrap;

        private Stage() {}

        public static void main(String[] words) throws ExecutionException, InterruptedException, IOException {
            switch (words[0]) {
                case "begin" -> PRODUCERS.computeIfAbsent(words[1], Stage::transactional).beginTransaction();
                case "send" -> PRODUCERS.get(words[1]).send(new ProducerRecord<>(words[2], 0, null, words[3])).get();
                case "offset" -> sendOffset(PRODUCERS.get(words[1]), words[2], words[3], Long.parseLong(words[4]));
                case "commit" -> PRODUCERS.get(words[1]).commitTransaction();
                case "abort" -> PRODUCERS.get(words[1]).abortTransaction();
                case "orphan" -> writeOrphan(words[1], Long.parseLong(words[2]));
                case "join" -> join(words[1], words[2], words[3]);
                case "leave" -> MEMBERS.remove(words[1]).join();
                case "read" -> read(words[1], words[2]);
                default -> throw new IllegalArgumentException("no such verb: " + words[0]);
            }
        }

        private static KafkaProducer<String, String> producer(Map<String, Object> own) {
            var settings = new HashMap<>(own);
            settings.put("bootstrap.servers", bootstrap);
            return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        }

        private static KafkaConsumer<String, String> consumer(Map<String, Object> own) {
            var settings = new HashMap<>(own);
            settings.putAll(Map.of("bootstrap.servers", bootstrap, "auto.offset.reset", "earliest"));
            return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        }

        private static KafkaProducer<String, String> transactional(String id) {
            var producer = producer(Map.of("transactional.id", id, "transaction.timeout.ms", 600_000));
            producer.initTransactions();
            return producer;
        }

        // Metadata of no member can be had only from a constructor that Kafka means to remove.
        @SuppressWarnings("removal")
        private static void sendOffset(KafkaProducer<?, ?> producer, String group, String topic, long offset) {
            var offsets = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(offset));
            producer.sendOffsetsToTransaction(offsets, new ConsumerGroupMetadata(group));
        }

        /** Opens a transaction that no coordinator knows of, as a late write of an old client would. */
        private static void writeOrphan(String topic, long producerId) throws IOException {
            var record = new SimpleRecord(LONG_AGO, "orphan".getBytes(StandardCharsets.UTF_8));
            var batch = MemoryRecords.withTransactionalRecords(Compression.NONE, producerId, (short) 0, 0, record);
            var partitions = List.of(new ProduceRequestData.PartitionProduceData().setRecords(batch));
            var data = new ProduceRequestData().setTransactionalId("orphan").setAcks((short) -1).setTimeoutMs(30_000);
            data.topicData().add(new ProduceRequestData.TopicProduceData().setName(topic).setPartitionData(partitions));
            var header = new RequestHeader(ApiKeys.PRODUCE, (short) 9, "orphan", 1);
            byte[] request = Utils.toArray(new ProduceRequest(data, header.apiVersion()).serializeWithHeader(header));
            try (var asker = producer(Map.of())) {
                var leader = asker.partitionsFor(topic).get(0).leader();
                try (var socket = new Socket(leader.host(), leader.port())) {
                    var out = new DataOutputStream(socket.getOutputStream());
                    out.writeInt(request.length);
                    out.write(request);
                    var in = new DataInputStream(socket.getInputStream());
                    var reply = AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header);
                    System.out.println(reply.errorCounts().keySet());
                }
            }
        }

        private static void join(String group, String protocol, String topic) {
            var settings = Map.<String, Object>of(
                    "group.id", group, "group.protocol", protocol, "client.id", group, "auto.commit.interval.ms", 200);
            var member = new Thread(() -> {
                try (var consumer = consumer(settings)) {
                    consumer.subscribe(List.of(topic));
                    while (MEMBERS.containsKey(group)) {
                        consumer.poll(POLL);
                    }
                }
            });
            MEMBERS.put(group, member);
            member.start();
        }

        /** Prints the topic up to its high watermarks, so it waits for transactions that are open. */
        private static void read(String topic, String isolation) {
            try (var asker = consumer(Map.of()); var reader = consumer(Map.of("isolation.level", isolation))) {
                var partitions =
                        asker.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
                var ends = asker.endOffsets(partitions);
                reader.assign(partitions);
                while (partitions.stream().anyMatch(partition -> reader.position(partition) < ends.get(partition))) {
                    reader.poll(POLL).forEach(record -> System.out.println(record.partition() + " " + record.value()));
                }
            }
        }
    }
}
