package calve.oracle;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.variants.ShreddedObject;
import org.apache.iceberg.variants.ValueArray;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantMetadata;
import org.apache.iceberg.variants.VariantValue;
import org.apache.iceberg.variants.Variants;

/** Random variants. Most values follow a shape, so that a writer shreds them; some do not. */
final class RandomVariants {
  private static final List<String> KEYS = List.of("a", "b", "list", "more", "naïve");
  private static final VariantMetadata METADATA = Variants.metadata(KEYS);
  private static final int PRIMITIVES = 20;

  private final Dice dice;

  RandomVariants(Dice dice) {
    this.dice = dice;
  }

  Variant next(int shape) {
    VariantValue value =
        switch (dice.chance(0.8) ? shape % 4 : dice.between(0, 3)) {
          case 0 -> primitive(shape);
          case 1 -> array(shape, 1);
          default -> object(shape, 1);
        };
    return Variant.of(METADATA, value);
  }

  private VariantValue object(int shape, int depth) {
    ShreddedObject object = Variants.object(METADATA);
    for (String key : dice.sample(KEYS, dice.between(0, KEYS.size()))) {
      if (depth > 0 && key.equals("list")) {
        object.put(key, array(shape + 1, depth - 1));
      } else if (depth > 0 && key.equals("more")) {
        object.put(key, object(shape + 2, depth - 1));
      } else {
        object.put(key, primitive(shape + 3 * KEYS.indexOf(key)));
      }
    }
    return object;
  }

  private VariantValue array(int shape, int depth) {
    ValueArray array = Variants.array();
    for (int i = dice.between(0, 3); i > 0; i--) {
      array.add(depth > 0 && shape % 3 == 0 ? object(shape, depth - 1) : primitive(shape));
    }
    return array;
  }

  private VariantValue primitive(int shape) {
    int n = dice.between(-100, 100);
    return switch (dice.chance(0.85) ? shape % PRIMITIVES : dice.between(0, PRIMITIVES - 1)) {
      case 0 -> Variants.ofNull();
      case 1 -> Variants.of(n > 0);
      case 2 -> Variants.of((byte) n);
      case 3 -> Variants.of((short) (n * 300));
      case 4 -> Variants.of(n * 100_000);
      case 5 -> Variants.of(n * 10_000_000_019L);
      case 6 -> Variants.of(n / 10f);
      case 7 -> Variants.of(n / 10d);
      case 8 -> Variants.of(BigDecimal.valueOf(n, 2));
      case 9 -> Variants.of(BigDecimal.valueOf(n * 10_000_000_019L, 4));
      case 10 -> Variants.of(new BigDecimal(n + "12345678901234567890.125"));
      case 11 -> Variants.ofDate(n * 100);
      case 12 -> Variants.ofTimestamptz(n * 20_000_123_457L);
      case 13 -> Variants.ofTimestampntz(n * 20_000_123_457L);
      case 14 -> Variants.ofTime(Math.abs(n) * 61_000_001L);
      case 15 -> Variants.ofTimestamptzNanos(n * 20_000_123_457L);
      case 16 -> Variants.ofTimestampntzNanos(n * 20_000_123_457L);
      case 17 -> Variants.ofUUID(new UUID(n, -n));
      case 18 -> Variants.of(ByteBuffer.wrap(new byte[] {(byte) n, 0, 1}));
      default -> Variants.of("é".repeat(Math.abs(n) / 2));
    };
  }
}
