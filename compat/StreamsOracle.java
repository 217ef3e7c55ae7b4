import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Properties;
import java.util.stream.IntStream;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Branched;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KGroupedTable;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.SessionWindowedKStream;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.SlidingWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindowedKStream;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Runs topologies in Kafka Streams' TopologyTestDriver, for `cargo xtask streams`. xtask/streams/README.md describes
 * the words that a topology is made of. Its one argument is a folder for state.
 *
 * <p>A run is a line "memory|rocksdb cached|uncached WORDS", then lines "TOPIC KEY VALUE TIMESTAMP" or "wall
 * MILLISECONDS", then "end". The reply is a line "INPUT TOPIC KEY VALUE TIMESTAMP" for each result, where INPUT counts
 * from 1; then "dropped COUNT" or "failed CAUSE"; then "end". A dash is a null.
 */
public final class StreamsOracle {
    private static final Serde<String> TEXT = Serdes.String();

    private final StreamsBuilder builder;
    private final Deque<Object> stack = new ArrayDeque<>();
    private int names;

    private record Stream(KStream<String, String> it) {}

    private record Table(KTable<String, String> it) {}

    private record Global(GlobalKTable<String, String> it) {}

    private record Group(KGroupedStream<String, String> it) {}

    private record TableGroup(KGroupedTable<String, String> it) {}

    private record TimeGroup(TimeWindowedKStream<String, String> it, Duration retention) {}

    private record SessionGroup(SessionWindowedKStream<String, String> it, Duration retention) {}

    private record WindowTable(KTable<Windowed<String>, ?> it) {}

    private record WindowStream(KStream<Windowed<String>, String> it) {}

    private StreamsOracle(Properties settings) {
        builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
    }

    public static void main(String[] arguments) throws IOException {
        var reader = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var run = new ArrayList<String[]>();
        for (String line; (line = reader.readLine()) != null; ) {
            if (!line.equals("end")) {
                run.add(line.trim().split(" +"));
                continue;
            }
            var reply = new StringBuilder();
            try {
                run(settings(arguments[0], run.get(0)[0], run.get(0)[1]), run, reply);
            } catch (RuntimeException failure) {
                reply.append(("failed " + failure + ": " + failure.getCause()).replace('\n', ' ')).append('\n');
            }
            System.out.println(reply.append("end"));
            run.clear();
        }
    }

    private static Properties settings(String folder, String stores, String cache) {
        var settings = new Properties();
        settings.put("application.id", "test");
        settings.put("bootstrap.servers", "127.0.0.1:1");
        settings.put("state.dir", folder);
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        settings.put("statestore.cache.max.bytes", cache.equals("cached") ? 10 << 20 : 0);
        // Otherwise the wall clock decides when a join looks for records that found no partner.
        settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
        if (stores.equals("memory")) {
            settings.put("dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
        }
        return settings;
    }

    private static void run(Properties settings, List<String[]> lines, StringBuilder reply) {
        var oracle = new StreamsOracle(settings);
        for (int word = 2; word < lines.get(0).length; word++) {
            oracle.apply(lines.get(0)[word].split(":"));
        }
        List<String> topics = oracle.finish();
        try (var driver = new TopologyTestDriver(oracle.builder.build(), settings, Instant.EPOCH)) {
            var bytes = new ByteArrayDeserializer();
            var outputs = topics.stream().map(topic -> driver.createOutputTopic(topic, bytes, bytes)).toList();
            for (int step = 1; step < lines.size(); step++) {
                String[] input = lines.get(step);
                if (input[0].equals("wall")) {
                    driver.advanceWallClockTime(millis(input[1]));
                } else {
                    driver.createInputTopic(input[0], TEXT.serializer(), TEXT.serializer())
                        .pipeInput(parse(input[1]), parse(input[2]), Long.parseLong(input[3]));
                }
                for (int place = 0; place < outputs.size(); place++) {
                    for (var result : outputs.get(place).readRecordsToList()) {
                        String[] fields = {"" + step, topics.get(place), show(result.key()), show(result.value())};
                        reply.append(String.join(" ", fields)).append(' ').append(result.timestamp()).append('\n');
                    }
                }
            }
            long dropped = driver.metrics().values().stream()
                .filter(metric -> metric.metricName().name().equals("dropped-records-total"))
                .mapToLong(metric -> ((Number) metric.metricValue()).longValue())
                .sum();
            reply.append("dropped ").append(dropped).append('\n');
        }
    }

    /** Writes what is left on the stack to out0, out1 and so on, from the bottom. */
    private List<String> finish() {
        var topics = new ArrayList<String>();
        while (!stack.isEmpty()) {
            String topic = "out" + topics.size();
            Object left = stack.removeLast();
            if (left instanceof WindowStream windows) {
                windows.it.to(topic);
            } else {
                asStream(left).to(topic);
            }
            topics.add(topic);
        }
        return topics;
    }

    private void apply(String[] word) {
        stack.push(switch (word[0]) {
            case "stream" -> new Stream(builder.stream(word[1]));
            case "timed" -> new Stream(builder.stream(word[1], Consumed.with((raw, before) -> raw.timestamp() * 2)));
            case "table" -> new Table(builder.table(word[1], store(TEXT)));
            case "global" -> new Global(builder.globalTable(word[1], store(TEXT)));
            case "fork" -> stack.element();
            case "swap" -> {
                Object top = stack.pop();
                Object below = stack.pop();
                stack.push(top);
                yield below;
            }
            case "to_stream" -> new Stream(asStream(stack.pop()));
            case "merge" -> {
                KStream<String, String> right = asStream(stack.pop());
                yield new Stream(asStream(stack.pop()).merge(right));
            }
            case "join", "left_join", "outer_join" -> {
                Object right = stack.pop();
                yield join(word, stack.pop(), right);
            }
            case "count", "reduce", "aggregate" -> fold(word[0], stack.pop());
            default -> transform(word, stack.pop());
        });
    }

    private Object transform(String[] word, Object top) {
        if (top instanceof Stream stream) {
            return onStream(word, stream.it);
        } else if (top instanceof Table table) {
            return switch (word[0]) {
                case "filter" -> new Table(table.it.filter(StreamsOracle::passes));
                case "map_values" -> new Table(table.it.mapValues(value -> value + "'"));
                case "group_by" -> new TableGroup(table.it.groupBy((key, value) -> KeyValue.pair(rekey(value), value)));
                case "suppress_for" -> new Table(table.it.suppress(timeLimit(word[1])));
                default -> throw unknown(word[0]);
            };
        } else if (top instanceof WindowTable table) {
            return switch (word[0]) {
                case "filter" -> new WindowTable(table.it.filter((key, value) -> passes(key.key(), "" + value)));
                case "suppress_for" -> new WindowTable(table.it.suppress(timeLimit(word[1])));
                case "until_closed" -> new WindowTable(
                    table.it.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded())));
                case "window_bytes" -> new WindowStream(table.it.toStream().mapValues(StreamsOracle::print));
                default -> throw unknown(word[0]);
            };
        }
        KGroupedStream<String, String> group = ((Group) top).it;
        Duration size = millis(word[1]);
        Duration grace = millis(word[word.length - 1]);
        Duration usual = size.plus(grace);
        // Without the cache, Java's default forgets a session or a sliding window a millisecond before it closes.
        Duration longer = usual.plusMillis(1);
        return switch (word[0]) {
            case "tumbling" -> new TimeGroup(group.windowedBy(TimeWindows.ofSizeAndGrace(size, grace)), usual);
            case "hopping" -> new TimeGroup(
                group.windowedBy(TimeWindows.ofSizeAndGrace(size, grace).advanceBy(millis(word[2]))), usual);
            case "sliding" -> new TimeGroup(
                group.windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(size, grace)), longer.plus(size));
            case "sessions" ->
                new SessionGroup(group.windowedBy(SessionWindows.ofInactivityGapAndGrace(size, grace)), longer);
            default -> throw unknown(word[0]);
        };
    }

    private Object onStream(String[] word, KStream<String, String> stream) {
        return switch (word[0]) {
            case "filter" -> new Stream(stream.filter(StreamsOracle::passes));
            case "map" -> new Stream(stream.map((key, value) -> KeyValue.pair(rekey(value), key)));
            case "map_values", "try_map_values" -> new Stream(stream.mapValues(StreamsOracle::revalue));
            case "filter_map" -> new Stream(stream.filter(StreamsOracle::passes).mapValues(StreamsOracle::revalue));
            case "select_key" -> new Stream(stream.selectKey((key, value) -> rekey(value)));
            case "inspect" -> new Stream(stream.peek((key, value) -> {}));
            case "flat_map" -> new Stream(stream.flatMap(
                (key, value) -> pieces(value).stream().map(it -> KeyValue.pair(rekey(it), it)).toList()));
            case "flat_map_values" -> new Stream(stream.flatMapValues(StreamsOracle::pieces));
            case "repartition" -> new Stream(stream.repartition());
            case "to_table" -> new Table(stream.toTable(store(TEXT)));
            case "group" -> new Group(stream.groupByKey());
            case "group_by" -> new Group(stream.groupBy((key, value) -> rekey(value)));
            case "branch" -> {
                stream.split()
                    .branch(StreamsOracle::passes, Branched.withConsumer(yes -> stack.push(new Stream(yes))))
                    .defaultBranch(Branched.withConsumer(no -> stack.push(new Stream(no))));
                yield stack.pop();
            }
            case "process" -> {
                String store = name();
                builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(store), TEXT, TEXT));
                yield new Stream(stream.process(() -> new Collector(store, millis(word[1]), millis(word[2])), store));
            }
            default -> throw unknown(word[0]);
        };
    }

    private Object fold(String word, Object top) {
        if (top instanceof Group group) {
            return new Table(switch (word) {
                case "count" -> group.it.count(store(Serdes.Long())).mapValues(count -> "" + count);
                case "reduce" -> group.it.reduce(StreamsOracle::add, store(TEXT));
                default -> group.it.aggregate(() -> "0", StreamsOracle::addUnder, store(TEXT));
            });
        } else if (top instanceof TableGroup group) {
            return new Table(switch (word) {
                case "count" -> group.it.count(store(Serdes.Long())).mapValues(count -> "" + count);
                case "reduce" -> group.it.reduce(StreamsOracle::add, StreamsOracle::take, store(TEXT));
                default -> group.it.aggregate(
                    () -> "0", StreamsOracle::addUnder, (key, value, sum) -> take(sum, value), store(TEXT));
            });
        } else if (top instanceof TimeGroup group) {
            return new WindowTable(switch (word) {
                case "count" -> group.it.count(store(Serdes.Long(), group.retention));
                case "reduce" -> group.it.reduce(StreamsOracle::add, store(TEXT, group.retention));
                default -> group.it.aggregate(() -> "0", StreamsOracle::addUnder, store(TEXT, group.retention));
            });
        }
        SessionGroup group = (SessionGroup) top;
        return new WindowTable(switch (word) {
            case "count" -> group.it.count(store(Serdes.Long(), group.retention));
            case "reduce" -> group.it.reduce(StreamsOracle::add, store(TEXT, group.retention));
            default -> group.it.aggregate(
                () -> "0", StreamsOracle::addUnder, (key, one, two) -> pair(one, two), store(TEXT, group.retention));
        });
    }

    private static Object join(String[] word, Object left, Object right) {
        if (left instanceof Table table) {
            KTable<String, String> other = ((Table) right).it;
            return new Table(switch (word[0]) {
                case "join" -> table.it.join(other, StreamsOracle::pair);
                case "left_join" -> table.it.leftJoin(other, StreamsOracle::pair);
                default -> table.it.outerJoin(other, StreamsOracle::pair);
            });
        }
        KStream<String, String> stream = ((Stream) left).it;
        boolean isInner = word[0].equals("join");
        if (right instanceof Table table) {
            return new Stream(
                isInner ? stream.join(table.it, StreamsOracle::pair) : stream.leftJoin(table.it, StreamsOracle::pair));
        } else if (right instanceof Global global) {
            return new Stream(isInner
                ? stream.join(global.it, (key, value) -> rekey(value), StreamsOracle::pair)
                : stream.leftJoin(global.it, (key, value) -> rekey(value), StreamsOracle::pair));
        }
        KStream<String, String> other = ((Stream) right).it;
        var window = JoinWindows.ofTimeDifferenceAndGrace(millis(word[1]), millis(word[3])).after(millis(word[2]));
        return new Stream(switch (word[0]) {
            case "join" -> stream.join(other, StreamsOracle::pair, window);
            case "left_join" -> stream.leftJoin(other, StreamsOracle::pair, window);
            default -> stream.outerJoin(other, StreamsOracle::pair, window);
        });
    }

    private static KStream<String, String> asStream(Object top) {
        if (top instanceof WindowTable table) {
            return table.it.toStream().map((key, value) ->
                KeyValue.pair(key.key() + "@" + key.window().start() + "/" + key.window().end(), print(value)));
        }
        return top instanceof Table table ? table.it.toStream() : ((Stream) top).it;
    }

    /** Collects each key's values. Either clock sends on all that it has, and stream time also empties it. */
    private static final class Collector extends ContextualProcessor<String, String, String, String> {
        private final String name;
        private final Duration byStream;
        private final Duration byWall;
        private KeyValueStore<String, String> store;

        Collector(String name, Duration byStream, Duration byWall) {
            this.name = name;
            this.byStream = byStream;
            this.byWall = byWall;
        }

        @Override
        public void init(ProcessorContext<String, String> context) {
            super.init(context);
            store = context.getStateStore(name);
            context.schedule(byStream, PunctuationType.STREAM_TIME, now -> send("stream", now).forEach(store::delete));
            context.schedule(byWall, PunctuationType.WALL_CLOCK_TIME, now -> send("wall", now));
        }

        @Override
        public void process(Record<String, String> record) {
            String key = text(record.key());
            store.put(key, add(store.get(key), record.value()));
            context().forward(record.withValue("at" + context().currentStreamTimeMs()));
        }

        private List<String> send(String clock, long now) {
            var keys = new ArrayList<String>();
            context().forward(new Record<>(clock, "tick", now));
            try (var rows = store.all()) {
                rows.forEachRemaining(row -> {
                    context().forward(new Record<>(row.key, row.value, now));
                    keys.add(row.key);
                });
            }
            return keys;
        }
    }

    private <V, S extends StateStore> Materialized<String, V, S> store(Serde<V> values) {
        return Materialized.<String, V, S>as(name()).withKeySerde(TEXT).withValueSerde(values);
    }

    private <V, S extends StateStore> Materialized<String, V, S> store(Serde<V> values, Duration retention) {
        return this.<V, S>store(values).withRetention(retention);
    }

    private String name() {
        return "store" + names++;
    }

    private static <K> Suppressed<K> timeLimit(String limit) {
        return Suppressed.untilTimeLimit(millis(limit), Suppressed.BufferConfig.unbounded());
    }

    private static int weight(String text) {
        return text == null ? 0 : text.chars().sum();
    }

    private static boolean passes(String key, String value) {
        return (weight(key) + weight(value)) % 3 != 1;
    }

    private static String rekey(String value) {
        return weight(value) % 7 == 6 ? null : "k" + weight(value) % 3;
    }

    private static String revalue(String value) {
        return weight(value) % 7 == 5 ? null : text(value) + "'";
    }

    private static List<String> pieces(String value) {
        return IntStream.range(0, (weight(value) + 1) % 4).mapToObj(index -> text(value) + "." + index).toList();
    }

    private static String add(String sum, String value) {
        return text(sum) + "+" + text(value);
    }

    private static String addUnder(String key, String value, String sum) {
        return add(sum, text(key) + text(value));
    }

    private static String take(String sum, String value) {
        return text(sum) + "~" + text(value);
    }

    private static String pair(String left, String right) {
        return "(" + text(left) + "," + text(right) + ")";
    }

    private static String text(String text) {
        return text == null ? "-" : text;
    }

    private static String print(Object value) {
        return value == null ? null : value.toString();
    }

    private static String parse(String field) {
        return field.equals("-") ? null : field;
    }

    private static String show(byte[] bytes) {
        if (bytes == null) {
            return "-";
        }
        var shown = new StringBuilder();
        for (byte it : bytes) {
            shown.append(it > ' ' && it < 127 && it != '%' ? "" + (char) it : String.format("%%%02x", it));
        }
        return shown.toString();
    }

    private static Duration millis(String number) {
        return Duration.ofMillis(Long.parseLong(number));
    }

    private static RuntimeException unknown(String word) {
        return new IllegalArgumentException("the word " + word + " does not fit here");
    }
}
