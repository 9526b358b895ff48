// In the oracle's package, for its LocalTable.
package calve.oracle;

import static org.apache.iceberg.types.Types.NestedField.optional;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.ClusteredDataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Usage: WriteTable FOLDER SHAPE ROWS. Writes a table with every setting at Iceberg's default, and
 * prints its metadata file, rows and data files. The shape is lineitem, embeddings, events or wide.
 * The rows of lineitem come from standard input, in TPC-H's own format.
 */
public final class WriteTable {
  private static final Type LONG = Types.LongType.get();
  private static final Type INT = Types.IntegerType.get();
  private static final Type STRING = Types.StringType.get();
  private static final Type DOUBLE = Types.DoubleType.get();
  private static final Type DATE = Types.DateType.get();
  private static final Type MONEY = Types.DecimalType.of(15, 2);
  private static final int DIMENSIONS = 768;
  private static final int WIDE_COLUMNS = 500;
  private static final long MICROS_A_DAY = 86_400_000_000L;
  private static final OffsetDateTime START = OffsetDateTime.parse("2025-01-01T00:00:00Z");
  private static final SplittableRandom RANDOM = new SplittableRandom(1);

  private static int lastFieldId;

  public static void main(String[] args) throws IOException {
    Path folder = Path.of(args[0]);
    LongStream ids = LongStream.range(0, Long.parseLong(args[2]));
    switch (args[1]) {
      case "lineitem" -> writeLineitem(folder);
      case "embeddings" -> writeEmbeddings(folder, ids);
      case "events" -> writeEvents(folder, Long.parseLong(args[2]));
      case "wide" -> writeWide(folder, ids);
      default -> throw new IllegalArgumentException("no such shape: " + args[1]);
    }
  }

  private static void writeLineitem(Path folder) throws IOException {
    var type =
        struct(
            field("l_orderkey", LONG),
            field("l_partkey", LONG),
            field("l_suppkey", LONG),
            field("l_linenumber", INT),
            field("l_quantity", MONEY),
            field("l_extendedprice", MONEY),
            field("l_discount", MONEY),
            field("l_tax", MONEY),
            field("l_returnflag", STRING),
            field("l_linestatus", STRING),
            field("l_shipdate", DATE),
            field("l_commitdate", DATE),
            field("l_receiptdate", DATE),
            field("l_shipinstruct", STRING),
            field("l_shipmode", STRING),
            field("l_comment", STRING));
    var parsers = type.fields().stream().map(field -> parser(field.type())).toList();
    Record reused = GenericRecord.create(type);
    Function<String, Record> parse =
        line -> {
          String[] texts = line.split("\\|");
          for (int column = 0; column < parsers.size(); column++) {
            reused.set(column, parsers.get(column).apply(texts[column]));
          }
          return reused;
        };
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    write(folder, type, input.lines().map(parse));
  }

  private static Function<String, Object> parser(Type type) {
    return switch (type.typeId()) {
      case LONG -> Long::valueOf;
      case INTEGER -> Integer::valueOf;
      case DECIMAL -> text -> new BigDecimal(text).setScale(2);
      // LocalDate.parse would take longer than writing the row does.
      case DATE ->
          text ->
              LocalDate.of(
                  Integer.parseInt(text, 0, 4, 10),
                  Integer.parseInt(text, 5, 7, 10),
                  Integer.parseInt(text, 8, 10, 10));
      default -> text -> text;
    };
  }

  private static void writeEmbeddings(Path folder, LongStream ids) throws IOException {
    var type =
        struct(
            field("id", LONG),
            field("document", STRING),
            field("embedding", list(Types.FloatType.get())));
    write(folder, type, ids.mapToObj(id -> record(type, id, uuid(), embedding())));
  }

  private static List<Float> embedding() {
    List<Float> vector = new ArrayList<>(DIMENSIONS);
    while (vector.size() < DIMENSIONS) {
      vector.add((float) (RANDOM.nextGaussian() / Math.sqrt(DIMENSIONS)));
    }
    return vector;
  }

  /** Features, as for a model: measures, counts, flags and labels, a tenth of them null. */
  private static void writeWide(Path folder, LongStream ids) throws IOException {
    List<Type> kinds = List.of(DOUBLE, LONG, Types.BooleanType.get(), STRING, INT);
    List<Supplier<Object>> values =
        List.of(
            RANDOM::nextGaussian,
            () -> RANDOM.nextLong(1_000_000),
            RANDOM::nextBoolean,
            () -> word("label", 100),
            () -> RANDOM.nextInt(50));
    var type =
        Types.StructType.of(
            IntStream.range(0, WIDE_COLUMNS)
                .mapToObj(n -> field("c" + n, kinds.get(n % kinds.size())))
                .toList());
    Supplier<Object[]> row =
        () ->
            IntStream.range(0, WIDE_COLUMNS)
                .mapToObj(n -> orNull(values.get(n % values.size()).get()))
                .toArray();
    write(folder, type, ids.mapToObj(id -> record(type, row.get())));
  }

  /** One day's, partitioned by the hour of `time`. */
  private static void writeEvents(Path folder, long count) throws IOException {
    long step = MICROS_A_DAY / count;
    var place = struct(field("city", STRING), field("lat", DOUBLE), field("lon", DOUBLE));
    var user = struct(field("id", LONG), field("agent", STRING), field("place", place));
    var item = struct(field("sku", STRING), field("quantity", INT), field("price", DOUBLE));
    var type =
        struct(
            field("id", LONG),
            field("time", Types.TimestampType.withZone()),
            field("kind", STRING),
            field("session", STRING),
            field("url", STRING),
            field("message", STRING),
            field("visitor", user),
            field("properties", Types.MapType.ofOptional(newId(), newId(), STRING, STRING)),
            field("tags", list(STRING)),
            field("items", list(item)));
    Function<Long, Record> event =
        id -> {
          Record where =
              record(place, word("city", 5000), RANDOM.nextDouble(90), RANDOM.nextDouble(180));
          Record who =
              record(user, RANDOM.nextLong(10_000_000), word("browser", 300), orNull(where));
          Map<String, String> properties = new LinkedHashMap<>();
          for (int left = RANDOM.nextInt(9); left > 0; left--) {
            properties.put(word("key", 40), orNull(word("value", 1_000_000)));
          }
          var tags = Stream.generate(() -> word("tag", 200)).limit(RANDOM.nextInt(6));
          var items =
              Stream.generate(
                      () ->
                          record(
                              item,
                              word("sku", 500_000),
                              RANDOM.nextInt(1, 10),
                              RANDOM.nextInt(100_000) / 100.0))
                  .limit(RANDOM.nextInt(5));
          return record(
              type,
              id,
              START.plusNanos(1000 * (id * step + RANDOM.nextLong(step))),
              word("kind", 12),
              uuid(),
              "https://shop.example/" + word("page", 50_000) + "?ref=" + uuid(),
              message(),
              orNull(who),
              properties,
              orNull(tags.toList()),
              items.toList());
        };
    write(folder, type, LongStream.range(0, count).boxed().map(event));
  }

  /** Of about 300 characters, in which some words are far more common than others. */
  private static String message() {
    return Stream.generate(() -> word("word", 1 << RANDOM.nextInt(14)))
        .limit(RANDOM.nextInt(10, 70))
        .collect(Collectors.joining(" "));
  }

  private static void write(Path folder, Types.StructType type, Stream<Record> rows)
      throws IOException {
    Schema schema = new Schema(type.fields());
    BaseTable table = LocalTable.create(folder, schema, Map.of(), false, new Dice(1, 0));
    if (schema.findField("time") != null) {
      table.updateSpec().addField(Expressions.hour("time")).commit();
    }
    var writer =
        new ClusteredDataWriter<>(
            new GenericFileWriterFactory.Builder(table).build(),
            OutputFileFactory.builderFor(table, 0, 0).build(),
            table.io(),
            TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT);
    var partition = new PartitionKey(table.spec(), table.schema());
    var internal = new InternalRecordWrapper(table.schema().asStruct());
    try (writer) {
      rows.forEachOrdered(
          row -> {
            partition.partition(internal.wrap(row));
            writer.write(row, table.spec(), partition);
          });
    }
    var files = writer.result().dataFiles();
    var append = table.newAppend();
    files.forEach(append::appendFile);
    append.commit();
    System.out.println(table.operations().current().metadataFileLocation());
    System.out.println(files.stream().mapToLong(DataFile::recordCount).sum());
    System.out.println(files.size());
  }

  private static int newId() {
    return ++lastFieldId;
  }

  private static Types.NestedField field(String name, Type type) {
    return optional(newId(), name, type);
  }

  private static Types.StructType struct(Types.NestedField... fields) {
    return Types.StructType.of(fields);
  }

  private static Type list(Type element) {
    return Types.ListType.ofOptional(newId(), element);
  }

  private static Record record(Types.StructType type, Object... values) {
    Record record = GenericRecord.create(type);
    for (int position = 0; position < values.length; position++) {
      record.set(position, values[position]);
    }
    return record;
  }

  private static String word(String prefix, int distinct) {
    return prefix + "-" + RANDOM.nextInt(distinct);
  }

  private static String uuid() {
    return new UUID(RANDOM.nextLong(), RANDOM.nextLong()).toString();
  }

  private static <T> T orNull(T value) {
    return RANDOM.nextInt(10) == 0 ? null : value;
  }
}
