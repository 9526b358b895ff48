package calve.oracle;

import java.util.function.Predicate;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/**
 * A filter with SQL's three values, as the rows where it is true and the rows where it is false; it
 * is unknown for the rest.
 */
record Filter(String sql, Outcome isTrue, Outcome isFalse) {
  /**
   * The rows with one outcome. The expression says the same to Java, unless it names a UUID or a
   * float, which Java orders in its own way.
   */
  record Outcome(Predicate<Row> test, Expression expression) {
    Outcome and(Outcome other) {
      return new Outcome(test.and(other.test), Expressions.and(expression, other.expression));
    }

    Outcome or(Outcome other) {
      return new Outcome(test.or(other.test), Expressions.or(expression, other.expression));
    }

    Outcome complement() {
      return new Outcome(test.negate(), expression.negate());
    }
  }

  Filter and(Filter other) {
    return new Filter(
        "(" + sql + " AND " + other.sql + ")", isTrue.and(other.isTrue), isFalse.or(other.isFalse));
  }

  Filter or(Filter other) {
    return new Filter(
        "(" + sql + " OR " + other.sql + ")", isTrue.or(other.isTrue), isFalse.and(other.isFalse));
  }

  Filter not() {
    return new Filter("NOT (" + sql + ")", isFalse, isTrue);
  }

  /** The same meaning in other words. */
  Filter spelled(String text) {
    return new Filter(text, isTrue, isFalse);
  }
}
