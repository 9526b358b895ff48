package calve.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantValue;

/**
 * JSON, and the plain form of values that rows.py gives Arrow's: dates and times are integers,
 * bytes are hex, decimals, UUIDs and floats that are not finite are strings, maps are objects.
 */
final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  static ObjectNode object() {
    return MAPPER.createObjectNode();
  }

  static ArrayNode array() {
    return MAPPER.createArrayNode();
  }

  static JsonNode tree(Object value) {
    return MAPPER.valueToTree(value);
  }

  static JsonNode parse(String text) {
    try {
      return MAPPER.readTree(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void write(Path path, JsonNode value) {
    writeLines(path, List.of(value));
  }

  static void writeLines(Path path, List<? extends JsonNode> values) {
    try {
      Files.write(path, values.stream().map(JsonNode::toString).toList());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** An object with {@code schema} and {@code rows}. */
  static ObjectNode result(Schema schema, List<Row> rows) {
    ObjectNode result = object();
    result.set("schema", parse(SchemaParser.toJson(schema)));
    result.putPOJO("rows", plainRows(schema.asStruct(), rows));
    return result;
  }

  static List<Object> plainRows(StructType type, List<Row> rows) {
    return rows.stream().map(row -> plain(type, row)).toList();
  }

  static String hex(ByteBuffer bytes) {
    return HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
  }

  private static Object plain(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case STRUCT -> {
        Map<String, Object> fields = new LinkedHashMap<>();
        Row row = (Row) value;
        type.asStructType()
            .fields()
            .forEach(f -> fields.put(f.name(), plain(f.type(), row.get(f))));
        yield fields;
      }
      case LIST, MAP -> Row.mapChildren(type, value, Json::plain);
      case VARIANT -> variant(((Variant) value).value());
      default -> primitive(value);
    };
  }

  private static Object primitive(Object value) {
    if (value instanceof Float || value instanceof Double) {
      double number = ((Number) value).doubleValue();
      return Double.isFinite(number) ? (Object) number : Double.toString(number);
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof ByteBuffer bytes) {
      return hex(bytes);
    }
    return value instanceof Number || value instanceof Boolean ? value : value.toString();
  }

  /** A pair of kind and content. Shredding may change a number's width, so that is left out. */
  private static List<Object> variant(VariantValue value) {
    String kind = value.type().name().toLowerCase(Locale.ROOT);
    return switch (value.type()) {
      case OBJECT -> {
        Map<String, Object> fields = new TreeMap<>();
        value.asObject().fieldNames().forEach(n -> fields.put(n, variant(value.asObject().get(n))));
        yield List.of(kind, fields);
      }
      case ARRAY -> {
        List<Object> elements = new ArrayList<>();
        for (int i = 0; i < value.asArray().numElements(); i++) {
          elements.add(variant(value.asArray().get(i)));
        }
        yield List.of(kind, elements);
      }
      case NULL, BOOLEAN_TRUE, BOOLEAN_FALSE -> List.of(kind);
      case INT8, INT16, INT32, INT64, DECIMAL4, DECIMAL8, DECIMAL16 -> {
        BigDecimal number = new BigDecimal(value.asPrimitive().get().toString());
        yield List.of("number", number.stripTrailingZeros().toPlainString());
      }
      default -> List.of(kind, primitive(value.asPrimitive().get()));
    };
  }
}
