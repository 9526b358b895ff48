package calve.oracle;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import java.util.UUID;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.UUIDUtil;

/** Single values: their order as the spec has it, their SQL text, and Iceberg's form. */
final class Literals {
  private Literals() {}

  static boolean hasLiteral(Object value) {
    return value != null && (!(value instanceof Number n) || Double.isFinite(n.doubleValue()));
  }

  static Object random(Type type, int fieldId, RandomValues values) {
    Object value = values.any(type, fieldId);
    return hasLiteral(value) ? value : random(type, fieldId, values);
  }

  static boolean isNaN(Object value) {
    return value instanceof Number number && Double.isNaN(number.doubleValue());
  }

  /** Orders two values of one type, neither null nor NaN. The two zeros are equal. */
  static int compare(Object left, Object right) {
    if (left instanceof Float || left instanceof Double) {
      return Double.compare(
          ((Number) left).doubleValue() + 0.0, ((Number) right).doubleValue() + 0.0);
    } else if (left instanceof BigDecimal decimal) {
      return decimal.compareTo((BigDecimal) right);
    } else if (left instanceof Number number) {
      return Long.compare(number.longValue(), ((Number) right).longValue());
    } else if (left instanceof Boolean flag) {
      return flag.compareTo((Boolean) right);
    }
    return Arrays.compareUnsigned(bytes(left), bytes(right));
  }

  static String sql(Type type, Object value, Dice dice) {
    Object generic = Records.toGeneric(type, value);
    return switch (type.typeId()) {
      case STRING -> quote((String) value);
      case FIXED, BINARY -> "X" + quote(Json.hex((ByteBuffer) value));
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      // Every digit of a float, so that it is the same number at either width.
      case FLOAT, DOUBLE -> Double.toString(((Number) value).doubleValue());
      case UUID -> typed("UUID", value.toString(), dice);
      case DATE -> typed("DATE", generic.toString(), dice);
      case TIME -> typed("TIME", format(DateTimeFormatter.ISO_LOCAL_TIME, generic), dice);
      case TIMESTAMP, TIMESTAMP_NANO -> timestamp(generic, dice);
      default -> value.toString();
    };
  }

  static String quote(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  static Literal<?> iceberg(Type type, Object value) {
    // Java takes a number for microseconds, whatever the column's unit.
    return type.typeId() == Type.TypeID.TIMESTAMP_NANO
        ? Literal.of(format(DateTimeFormatter.ISO_DATE_TIME, Records.toGeneric(type, value)))
        : Expressions.lit(value);
  }

  private static String timestamp(Object generic, Dice dice) {
    if (generic instanceof OffsetDateTime time) {
      boolean shift = time.getYear() > 1 && time.getYear() < 9999 && dice.chance(0.5);
      OffsetDateTime shown =
          shift ? time.withOffsetSameInstant(ZoneOffset.ofHoursMinutes(-3, -30)) : time;
      return typed("TIMESTAMPTZ", format(DateTimeFormatter.ISO_OFFSET_DATE_TIME, shown), dice);
    }
    String text = format(DateTimeFormatter.ISO_LOCAL_DATE_TIME, generic);
    return typed("TIMESTAMP", text.replace('T', ' '), dice);
  }

  private static String format(DateTimeFormatter formatter, Object time) {
    return formatter.format((TemporalAccessor) time);
  }

  private static String typed(String keyword, String text, Dice dice) {
    return (dice.chance(0.7) ? keyword + " " : "") + quote(text);
  }

  private static byte[] bytes(Object value) {
    if (value instanceof String text) {
      return text.getBytes(StandardCharsets.UTF_8);
    }
    return value instanceof UUID uuid
        ? UUIDUtil.convert(uuid)
        : ByteBuffers.toByteArray((ByteBuffer) value);
  }
}
