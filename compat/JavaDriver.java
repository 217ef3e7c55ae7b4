import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives Apache Kafka's Java client. Its one argument is the bootstrap servers; README.md describes the commands. */
public final class JavaDriver {
    private static final int SEND_INTERVAL_MS = 5;
    private static final int DELIVERY_TIMEOUT_MS = 600_000;
    private static final int CALL_TIMEOUT_MS = 10_000;

    private final String bootstrap;
    private final Admin admin;
    private volatile boolean finish;
    private Thread background;

    private interface Work {
        void run() throws InterruptedException;
    }

    private JavaDriver(String bootstrap) {
        this.bootstrap = bootstrap;
        this.admin = Admin.create(settings(Map.of()));
    }

    public static void main(String[] arguments) throws IOException {
        var driver = new JavaDriver(arguments[0]);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            try {
                driver.obey(line.split(" "));
                report("done");
            } catch (ExecutionException | InterruptedException | RuntimeException error) {
                error.printStackTrace();
                report("error", error);
            }
        }
        System.exit(0);
    }

    private void obey(String[] words) throws ExecutionException, InterruptedException {
        switch (words[0]) {
            case "create" -> create(words[1], Integer.parseInt(words[2]));
            case "describe" -> describe(words[1]);
            case "produce" ->
                start(() -> produce(words[1], Integer.parseInt(words[2]), words[3], Integer.parseInt(words[4])));
            case "consume" -> start(() -> consume(words[1], words[2]));
            case "probe" -> report("answer", probe(words[1], Integer.parseInt(words[2])));
            case "finish" -> {
                finish = true;
                background.join();
            }
            default -> throw new IllegalArgumentException("unknown command " + words[0]);
        }
    }

    private void create(String topic, int partitions) throws ExecutionException, InterruptedException {
        var layout = new NewTopic(topic, partitions, (short) 3).configs(Map.of("min.insync.replicas", "2"));
        admin.createTopics(List.of(layout)).all().get();
    }

    private void describe(String topic) throws ExecutionException, InterruptedException {
        var options = new DescribeTopicsOptions().timeoutMs(CALL_TIMEOUT_MS);
        var description = admin.describeTopics(List.of(topic), options).allTopicNames().get().get(topic);
        description.partitions().forEach(each -> report("partition", each.partition(), each.isr().size()));
    }

    private void produce(String topic, int partitions, String codec, int first) throws InterruptedException {
        try (var producer = producer(Map.of("acks", "all", "enable.idempotence", true, "compression.type", codec,
                "linger.ms", 20, "delivery.timeout.ms", DELIVERY_TIMEOUT_MS))) {
            for (int next = first; !finish; next++) {
                int number = next;
                report("sending", number);
                producer.send(record(topic, number % partitions, number), (metadata, error) -> {
                    if (error == null) {
                        report("acknowledged", number, metadata.offset());
                    } else {
                        report("failed", number, error);
                    }
                });
                Thread.sleep(SEND_INTERVAL_MS);
            }
        }
    }

    private void consume(String topic, String group) {
        var settings = settings(Map.of("group.id", group, "auto.offset.reset", "earliest", "enable.auto.commit", false));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            while (!finish) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    var header = new String(record.headers().lastHeader("number").value(), StandardCharsets.UTF_8);
                    report("record", record.partition(), record.offset(), record.key(), header, record.value());
                }
            }
            consumer.commitSync();
        }
    }

    private short probe(String topic, int number) throws InterruptedException {
        try (var producer = producer(Map.of("acks", "all", "enable.idempotence", false, "retries", 0,
                "request.timeout.ms", CALL_TIMEOUT_MS, "delivery.timeout.ms", 2 * CALL_TIMEOUT_MS))) {
            producer.send(record(topic, 0, number)).get();
            return Errors.NONE.code();
        } catch (ExecutionException error) {
            return Errors.forException(error.getCause()).code();
        }
    }

    private void start(Work work) {
        finish = false;
        background = new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException | RuntimeException error) {
                error.printStackTrace();
                report("crashed", error);
            }
        });
        background.start();
    }

    private KafkaProducer<String, String> producer(Map<String, Object> own) {
        return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
    }

    private Map<String, Object> settings(Map<String, Object> own) {
        var all = new HashMap<>(own);
        all.put("bootstrap.servers", bootstrap);
        return all;
    }

    private static ProducerRecord<String, String> record(String topic, int partition, int number) {
        var record = new ProducerRecord<>(topic, partition, "key-" + number, number + "-" + "x".repeat(100));
        record.headers().add("number", Integer.toString(number).getBytes(StandardCharsets.UTF_8));
        return record;
    }

    private static void report(Object... words) {
        var line = Arrays.stream(words).map(String::valueOf).collect(Collectors.joining(" "));
        System.out.println(line.replace('\n', ' '));
    }
}
