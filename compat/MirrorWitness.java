import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.mirror.Checkpoint;
import org.apache.kafka.connect.mirror.Heartbeat;
import org.apache.kafka.connect.mirror.OffsetSync;
import org.apache.kafka.connect.mirror.RemoteClusterUtils;

/**
 * Writes what a mirror copies and reads what it wrote, for `cargo xtask mirror`, with none but Kafka's own classes.
 * It only obeys and reports; xtask/src/mirror judges.
 *
 * <p>A request is a line "BOOTSTRAP VERB ARGUMENTS", and its reply one line of JSON: {"Ok": …} or {"Err": "…"}.
 */
public final class MirrorWitness {
    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final int RECORDS_IN_A_ROW = 20;
    /** A day ago, so that a mirror which stamps records anew is found out. */
    private static final long ORIGIN_MS = System.currentTimeMillis() - Duration.ofDays(1).toMillis();
    private static final AtomicLong NUMBERS = new AtomicLong();

    private final String bootstrap;
    private final Admin admin;
    private FutureTask<Object> load;
    private volatile boolean isLoading;

    private MirrorWitness(String bootstrap) {
        this.bootstrap = bootstrap;
        admin = Admin.create(settings());
    }

    public static void main(String[] arguments) throws IOException {
        var json = new ObjectMapper();
        var clusters = new HashMap<String, MirrorWitness>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            var words = List.of(line.split(" "));
            Object reply;
            try {
                var cluster = clusters.computeIfAbsent(words.get(0), MirrorWitness::new);
                reply = Collections.singletonMap("Ok", cluster.obey(words.get(1), words.subList(2, words.size())));
            } catch (Exception failure) {
                reply = Map.of("Err", failure.toString());
            }
            System.out.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }

    private Object obey(String verb, List<String> words) throws Exception {
        String name = words.isEmpty() ? "" : words.get(0);
        Function<Integer, Integer> number = index -> Integer.valueOf(words.get(index));
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
        switch (verb) {
            case "topics":
                return admin.listTopics().names().get();
            case "create":
                admin.createTopics(List.of(new NewTopic(name, number.apply(1), (short) 1))).all().get();
                return null;
            case "delete":
                return admin.deleteTopics(List.of(name)).all().get();
            case "grow":
                return admin.createPartitions(Map.of(name, NewPartitions.increaseTo(number.apply(1)))).all().get();
            case "configure":
                var entry = new ConfigEntry(words.get(1), words.size() > 2 ? words.get(2) : null);
                var type = entry.value() == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET;
                var changes = List.of(new AlterConfigOp(entry, type));
                return admin.incrementalAlterConfigs(Map.of(resource, changes)).all().get();
            case "configs":
                var configs = new TreeMap<String, String>();
                admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
                    .filter(it -> it.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
                    .forEach(it -> configs.put(it.name(), it.value()));
                return configs;
            case "trim":
                var before = RecordsToDelete.beforeOffset(number.apply(2));
                return admin.deleteRecords(Map.of(new TopicPartition(name, number.apply(1)), before)).all().get();
            case "ends":
                return ends(name);
            case "put":
                return put(name, number.apply(1), number.apply(2), number.apply(3));
            case "write":
                return write(name, number.apply(1), round -> round < number.apply(2));
            case "load":
                isLoading = true;
                load = new FutureTask<>(() -> write(name, number.apply(1), round -> isLoading || round < 3));
                new Thread(load).start();
                return null;
            case "finish":
                isLoading = false;
                var finishing = load;
                load = null;
                return finishing == null ? null : finishing.get();
            case "read":
                return read(name, words.get(1), it -> List.of(it.offset(), it.timestamp(), digest(it)));
            case "commit":
                var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
                for (int index = 2; index < words.size(); index++) {
                    var offset = new OffsetAndMetadata(number.apply(index), "of-" + name);
                    offsets.put(new TopicPartition(words.get(1), index - 2), offset);
                }
                return admin.alterConsumerGroupOffsets(name, offsets).all().get();
            case "committed":
                return rows(admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata().get());
            case "translate":
                return rows(RemoteClusterUtils.translateOffsets(settings(), words.get(1), name, PATIENCE));
            case "upstream":
                return List.of(
                    RemoteClusterUtils.upstreamClusters(settings()),
                    RemoteClusterUtils.replicationHops(settings(), name),
                    RemoteClusterUtils.checkpointTopics(settings()));
            case "heartbeats":
                return read(name, "read_uncommitted", record -> {
                    var it = Heartbeat.deserializeRecord(record);
                    return List.of(it.sourceClusterAlias(), it.targetClusterAlias(), it.timestamp());
                });
            case "syncs":
                return read(name, "read_uncommitted", record -> {
                    var it = OffsetSync.deserializeRecord(record);
                    return pair(it.topicPartition(), it.upstreamOffset(), it.downstreamOffset());
                });
            case "checkpoints":
                return read(name, "read_uncommitted", record -> {
                    var it = Checkpoint.deserializeRecord(record);
                    return pair(it.topicPartition(), it.upstreamOffset(), it.downstreamOffset());
                });
            default:
                throw new IllegalArgumentException("no verb " + verb);
        }
    }

    /** By partition. A topic that does not exist has none. */
    private List<Long> ends(String topic) throws Exception {
        try {
            int count = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size();
            var wanted = new HashMap<TopicPartition, OffsetSpec>();
            partitions(topic, count).forEach(partition -> wanted.put(partition, OffsetSpec.latest()));
            var found = admin.listOffsets(wanted).all().get();
            return partitions(topic, count).stream().map(partition -> found.get(partition).offset()).toList();
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof UnknownTopicOrPartitionException) {
                return List.of();
            }
            throw failure;
        }
    }

    /** Each partition's records, up to the end that it has now. */
    private Object read(String topic, String isolation, Function<ConsumerRecord<byte[], byte[]>, Object> describe)
            throws Exception {
        var ends = ends(topic);
        var partitions = partitions(topic, ends.size());
        var logs = partitions.stream().map(it -> new ArrayList<Object>()).toList();
        var settings = settings();
        settings.putAll(Map.of("isolation.level", isolation, "auto.offset.reset", "earliest", "fetch.max.wait.ms", 10));
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(partitions);
            while (partitions.stream().anyMatch(it -> consumer.position(it) < ends.get(it.partition()))) {
                if (System.nanoTime() - deadline > 0) {
                    throw new IllegalStateException(topic + " cannot be read up to " + ends);
                }
                consumer.poll(Duration.ofMillis(20)).forEach(it -> logs.get(it.partition()).add(describe.apply(it)));
            }
        }
        return logs;
    }

    /** Values that do not compress, in no transaction, so that each record takes one offset. */
    private Object put(String topic, int partition, int count, int bytes) throws Exception {
        var sent = new ArrayList<Future<RecordMetadata>>();
        try (var producer = producer("compression.type", "none")) {
            for (int index = 0; index < count; index++) {
                long number = NUMBERS.getAndIncrement();
                byte[] value = new byte[bytes];
                new Random(number).nextBytes(value);
                sent.add(producer.send(new ProducerRecord<>(topic, partition, time(number), null, value)));
            }
        }
        return confirm(sent);
    }

    /** A round is one transaction, with batches of every codec in its midst. One in three is aborted. */
    private Object write(String topic, int partitions, IntPredicate goesOn) throws Exception {
        var producers = new ArrayList<>(CODECS.stream().map(codec -> producer("compression.type", codec)).toList());
        var transactional = producer("transactional.id", topic);
        producers.add(0, transactional);
        producers.add(transactional);
        try {
            transactional.initTransactions();
            for (int round = 0; goesOn.test(round); round++) {
                transactional.beginTransaction();
                for (var producer : producers) {
                    var records = IntStream.range(0, RECORDS_IN_A_ROW).mapToObj(it -> odd(topic, partitions));
                    var sent = records.map(producer::send).toList();
                    producer.flush();
                    confirm(sent);
                }
                if (round % 3 == 1) {
                    transactional.abortTransaction();
                } else {
                    transactional.commitTransaction();
                }
                Thread.sleep(10);
            }
        } finally {
            producers.forEach(KafkaProducer::close);
        }
        return null;
    }

    /** Null and empty keys, values and header values, repeated headers, and partitions that no key's hash explains. */
    private static ProducerRecord<byte[], byte[]> odd(String topic, int partitions) {
        long number = NUMBERS.getAndIncrement();
        var random = new Random(number * 0x9e3779b97f4a7c15L);
        Function<String, byte[]> field = text -> switch (random.nextInt(6)) {
            case 0 -> null;
            case 1 -> new byte[0];
            default -> text.getBytes(StandardCharsets.UTF_8);
        };
        byte[] key = field.apply("key-" + number % 7);
        byte[] value = field.apply(("\u00e4\0" + number).repeat(1 + random.nextInt(30)));
        var record = new ProducerRecord<>(topic, random.nextInt(partitions), time(number), key, value);
        for (int left = random.nextInt(4); left > 0; left--) {
            record.headers().add(random.nextBoolean() ? "trace" : "gr\u00f6\u00dfe", field.apply(left + "/" + number));
        }
        return record;
    }

    /** No two records share a time, and it often runs backwards within a batch. */
    private static long time(long number) {
        return ORIGIN_MS + (number ^ 13);
    }

    private static long digest(ConsumerRecord<byte[], byte[]> record) {
        var fields = new ArrayList<byte[]>();
        Collections.addAll(fields, record.key(), record.value());
        for (Header header : record.headers()) {
            Collections.addAll(fields, header.key().getBytes(StandardCharsets.UTF_8), header.value());
        }
        var crc = new CRC32C();
        for (byte[] field : fields) {
            crc.update(ByteBuffer.allocate(Integer.BYTES).putInt(field == null ? -1 : field.length).array());
            crc.update(field == null ? new byte[0] : field);
        }
        return crc.getValue();
    }

    private static Object confirm(List<Future<RecordMetadata>> sent) throws Exception {
        for (var delivery : sent) {
            delivery.get();
        }
        return null;
    }

    private static Object pair(TopicPartition partition, long upstream, long downstream) {
        return List.of(partition.topic(), partition.partition(), upstream, downstream);
    }

    private static Object rows(Map<TopicPartition, OffsetAndMetadata> offsets) {
        var rows = new ArrayList<Object>();
        offsets.forEach((at, it) -> rows.add(List.of(at.topic(), at.partition(), it.offset(), it.metadata())));
        return rows;
    }

    private static List<TopicPartition> partitions(String topic, int count) {
        return IntStream.range(0, count).mapToObj(index -> new TopicPartition(topic, index)).toList();
    }

    private KafkaProducer<byte[], byte[]> producer(String name, String value) {
        var settings = settings();
        settings.put(name, value);
        // A new partition may refuse the first batch, and later ones must not overtake it.
        settings.put("max.in.flight.requests.per.connection", 1);
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    private Map<String, Object> settings() {
        return new HashMap<>(Map.of("bootstrap.servers", bootstrap, "retry.backoff.ms", 20));
    }
}
