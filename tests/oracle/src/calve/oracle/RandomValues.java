package calve.oracle;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Random rows. A column either rises with the row's serial number, so that bounds can prune, or has
 * few values, so that it gets a dictionary, or is scattered and holds its type's extremes.
 */
final class RandomValues {
  private static final long SECOND = 1_000_000;
  private static final long DAY = 86_400 * SECOND;
  private static final int FIRST_DAY = (int) LocalDate.of(1, 1, 1).toEpochDay();
  private static final int LAST_DAY = (int) LocalDate.of(9999, 12, 31).toEpochDay();
  private static final List<String> PREFIXES =
      List.of("", "k", "a prefix longer than any truncated bound/", "日本語のとても長い共通の接頭辞を持つ文字列", "é😀");
  private static final List<String> ODD_STRINGS =
      List.of("", " ", "it's", "a,\"b\"\nc", "100%_", "\uFFFD", "😀", "ß".repeat(90), "null");

  private final Profile profile;
  private final Dice dice;
  private final RandomVariants variants;
  private int serial;

  RandomValues(Profile profile, Dice dice) {
    this.profile = profile;
    this.dice = dice;
    this.variants = new RandomVariants(dice);
  }

  Row row(Schema schema) {
    serial++;
    return struct(schema.asStruct()).with(schema.findField("id"), (long) serial);
  }

  /** A value such as the field holds in any row, or one of the type's extremes. */
  Object any(Type type, int fieldId) {
    return dice.chance(0.3) ? extreme(type) : nth(type, fieldId, dice.between(-210, serial - 190));
  }

  private Row struct(Types.StructType type) {
    return Row.of(type, (position, field) -> value(field));
  }

  private Object value(NestedField field) {
    if (field.isOptional() && isNull(field)) {
      return null;
    }
    Type type = field.type();
    return switch (type.typeId()) {
      case UNKNOWN -> null;
      case VARIANT -> variants.next(field.fieldId() + serial / 150);
      case STRUCT -> struct(type.asStructType());
      case LIST -> list(type.asListType());
      case MAP -> map(type.asMapType());
      default -> leaf(type, field.fieldId());
    };
  }

  /** Some columns have no nulls, some a few, and some have runs that fill pages and files. */
  private boolean isNull(NestedField field) {
    return switch ((field.fieldId() + profile.index()) % 5) {
      case 0 -> false;
      case 1 -> (serial / 50 + field.fieldId()) % 3 == 0;
      default -> dice.chance(0.1);
    };
  }

  private List<Object> list(Types.ListType type) {
    List<Object> elements = new ArrayList<>();
    for (int i = dice.between(0, 3); i > 0; i--) {
      elements.add(value(type.fields().get(0)));
    }
    return elements;
  }

  private Map<Object, Object> map(Types.MapType type) {
    Map<Object, Object> entries = new LinkedHashMap<>();
    for (int i = dice.between(0, 2); i > 0; i--) {
      entries.put(nth(type.keyType(), 1, dice.between(-9, 9)), value(type.fields().get(1)));
    }
    return entries;
  }

  private Object leaf(Type type, int fieldId) {
    int rising = serial - 200 + dice.between(-3, 3);
    return switch ((fieldId + profile.index()) % 4) {
      case 0 -> nth(type, fieldId, rising);
      case 1 -> dice.chance(0.02) ? extreme(type) : nth(type, fieldId, rising);
      case 2 -> nth(type, fieldId, 37 * dice.between(-3, 3));
      default -> dice.chance(0.2) ? extreme(type) : nth(type, fieldId, dice.between(-900, 900));
    };
  }

  /** Neighbouring numbers give neighbouring values, on both sides of zero and of 1970. */
  private Object nth(Type type, int fieldId, int n) {
    long micros = n * (fieldId % 2 == 0 ? 61_000_001L : 20_000_123_457L);
    long epochDay = fieldId % 3 == 0 ? 20_000 : 0;
    return switch (type.typeId()) {
      case BOOLEAN -> Math.floorMod(n, 80) < 40;
      case INTEGER -> n;
      case LONG -> fieldId % 2 == 0 ? n : n * 10_000_000_019L;
      case FLOAT -> n / 10f;
      case DOUBLE -> n / 10d;
      case DATE -> (int) epochDay + n / 2;
      case TIME -> Math.floorMod(micros, DAY);
      case TIMESTAMP -> epochDay * DAY + micros;
      case TIMESTAMP_NANO -> (epochDay * DAY + micros) * 1000 + n % 1000;
      case STRING -> PREFIXES.get(fieldId % PREFIXES.size()) + (n + 5000);
      case UUID -> new UUID(Long.MIN_VALUE + ((long) n << 50), n * 0x9E3779B97F4A7C15L);
      case FIXED -> bytes(((Types.FixedType) type).length(), n);
      case BINARY -> bytes(fieldId % 2 == 0 ? 2 + Math.floorMod(n, 3) : 19, n);
      case DECIMAL -> BigDecimal.valueOf(n * 37L, ((Types.DecimalType) type).scale());
      case GEOMETRY, GEOGRAPHY -> point(n % 180, n % 90);
      default -> throw new IllegalArgumentException("no values of type " + type);
    };
  }

  private Object extreme(Type type) {
    return switch (type.typeId()) {
      case INTEGER -> dice.oneOf(Integer.MIN_VALUE + 100, Integer.MAX_VALUE, -1, 0);
      case LONG -> dice.oneOf(Long.MIN_VALUE + 100, Long.MAX_VALUE, 1L << 31, -1L, 0L);
      case FLOAT -> (float) extremeFloat(Float.MAX_VALUE, Float.MIN_VALUE);
      case DOUBLE -> extremeFloat(Double.MAX_VALUE, Double.MIN_VALUE);
      case DATE -> dice.oneOf(FIRST_DAY, LAST_DAY, -141_430, -1, 0, 11_016);
      case TIME -> dice.oneOf(0L, DAY - 1);
      case TIMESTAMP ->
          dice.oneOf(FIRST_DAY * DAY, (LAST_DAY + 1) * DAY - 1, justBefore1970(SECOND), -DAY, 0L);
      case TIMESTAMP_NANO ->
          dice.oneOf(-(1L << 62) - 1, Long.MAX_VALUE - DAY, justBefore1970(1000 * SECOND), 1L);
      case STRING -> dice.pick(ODD_STRINGS);
      case UUID -> dice.oneOf(new UUID(0, 0), new UUID(-1, -1), new UUID(1, Long.MIN_VALUE));
      case FIXED -> filled(((Types.FixedType) type).length());
      case BINARY -> filled(dice.oneOf(0, 1, 17));
      case DECIMAL -> {
        Types.DecimalType decimal = (Types.DecimalType) type;
        // One digit is left free, since truncating the lowest value would otherwise overflow.
        BigInteger lowest = BigInteger.TEN.pow(decimal.precision() - 1).negate();
        BigInteger highest = BigInteger.TEN.pow(decimal.precision()).subtract(BigInteger.ONE);
        yield new BigDecimal(dice.oneOf(lowest, highest, BigInteger.ZERO), decimal.scale());
      }
      default -> nth(type, 0, dice.between(-900, 900));
    };
  }

  private double extremeFloat(double largest, double smallest) {
    double infinity = Double.POSITIVE_INFINITY;
    return dice.oneOf(Double.NaN, Double.NaN, -0.0, 0.0, infinity, -infinity, -largest, smallest);
  }

  /** ORC cannot tell the last second of 1969 from the first of 1970. */
  private long justBefore1970(long ticksPerSecond) {
    return profile.usesOrc() ? -ticksPerSecond - 1 : -1;
  }

  private ByteBuffer filled(int length) {
    byte[] bytes = new byte[length];
    Arrays.fill(bytes, dice.oneOf((byte) 0, (byte) 0xff));
    return ByteBuffer.wrap(bytes);
  }

  private static ByteBuffer bytes(int length, int n) {
    return ByteBuffer.allocate(length).putShort(length - 2, (short) (0x8000 + n));
  }

  /** Well-known binary. */
  private static ByteBuffer point(double x, double y) {
    ByteBuffer wkb = ByteBuffer.allocate(21).order(ByteOrder.LITTLE_ENDIAN);
    return ByteBuffer.wrap(wkb.put((byte) 1).putInt(1).putDouble(x).putDouble(y).array());
  }
}
