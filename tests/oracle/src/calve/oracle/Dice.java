package calve.oracle;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** Every random choice made for one table. Not thread safe. */
final class Dice {
  private final Random random;

  Dice(long seed, int table) {
    // Random's first draws from neighbouring seeds are alike, so the seed is mixed first.
    random = new Random(new SplittableRandom(seed * 1000 + table).nextLong());
  }

  boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  /** Both ends are included. */
  int between(int low, int high) {
    return low + random.nextInt(high - low + 1);
  }

  long positiveLong() {
    return random.nextLong(1, Long.MAX_VALUE);
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  <T> List<T> shuffled(Collection<T> items) {
    List<T> copy = new ArrayList<>(items);
    Collections.shuffle(copy, random);
    return copy;
  }

  /** At most {@code count} of the items, in a random order. */
  <T> List<T> sample(Collection<T> items, int count) {
    return shuffled(items).subList(0, Math.min(count, items.size()));
  }
}
