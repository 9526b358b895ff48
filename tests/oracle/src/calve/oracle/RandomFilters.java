package calve.oracle;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expression.Operation;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;

/** Random filters over some columns. Most literals come from the rows, to land on bounds. */
final class RandomFilters {
  private record Comparison(String sql, Operation operation, IntPredicate holds) {}

  private static final Comparison EQUAL = new Comparison("=", Operation.EQ, order -> order == 0);
  private static final Comparison AT_MOST = new Comparison("<=", Operation.LT_EQ, o -> o <= 0);
  private static final Comparison AT_LEAST = new Comparison(">=", Operation.GT_EQ, o -> o >= 0);
  private static final Comparison LESS = new Comparison("<", Operation.LT, order -> order < 0);
  private static final Comparison MORE = new Comparison(">", Operation.GT, order -> order > 0);

  private final List<Column> columns;
  private final List<Row> rows;
  private final RandomValues values;
  private final Dice dice;
  private final Set<String> features = new TreeSet<>();

  /** A column that is listed several times is chosen more often. */
  RandomFilters(List<Column> columns, List<Row> rows, RandomValues values, Dice dice) {
    this.columns = columns;
    this.rows = rows;
    this.values = values;
    this.dice = dice;
  }

  /** What the last filter uses. */
  Set<String> features() {
    return features;
  }

  /** A filter that keeps no rows tells little, so most of those are drawn again. */
  Filter next() {
    while (true) {
      features.clear();
      Filter filter = tree(dice.oneOf(0, 0, 1, 1, 2, 3), false);
      if (rows.stream().anyMatch(filter.isTrue().test()) || dice.chance(0.2)) {
        return filter;
      }
    }
  }

  private Filter tree(int depth, boolean negated) {
    if (dice.chance(0.15)) {
      return tree(depth, !negated).not();
    } else if (depth == 0) {
      return predicate(dice.pick(columns), negated);
    }
    Filter left = tree(depth - 1, negated);
    Filter right = tree(dice.between(0, depth - 1), negated);
    return dice.chance(0.55) ? left.and(right) : left.or(right);
  }

  private Filter predicate(Column column, boolean negated) {
    features.add("filter on " + column.type().typeId());
    if (column.nested()) {
      features.add("filter on nested");
    }
    if (!column.comparable() || dice.chance(0.12)) {
      return dice.chance(0.5)
          ? notNull(column)
          : notNull(column).not().spelled(name(column) + " IS NULL");
    } else if (column.floating() && dice.chance(0.25)) {
      return nanTest(column, negated);
    } else if (column.type().typeId() == Type.TypeID.STRING && dice.chance(0.35)) {
      return like(column);
    } else if (column.type().typeId() == Type.TypeID.BOOLEAN && dice.chance(0.5)) {
      return compare(column, EQUAL, true).spelled(name(column));
    }
    Object value = literal(column);
    return switch (dice.between(0, 8)) {
      case 0 -> in(column);
      case 1 -> between(column, value, literal(column));
      case 2 ->
          compare(column, EQUAL, value)
              .not()
              .spelled(name(column) + dice.oneOf(" != ", " <> ") + sql(column, value));
      default -> compare(column, dice.oneOf(EQUAL, EQUAL, LESS, AT_MOST, MORE, AT_LEAST), value);
    };
  }

  private Filter notNull(Column column) {
    var present =
        new Filter.Outcome(row -> column.valueIn(row) != null, Expressions.notNull(column.name()));
    return new Filter(name(column) + " IS NOT NULL", present, present.complement());
  }

  /** A test that is unknown for null. */
  private Filter onValue(Column column, String sql, Predicate<Object> test, Expression expression) {
    Filter.Outcome present = notNull(column).isTrue();
    var holds = new Filter.Outcome(row -> test.test(column.valueIn(row)), expression);
    return new Filter(sql, present.and(holds), present.and(holds.complement()));
  }

  private Filter compare(Column column, Comparison comparison, Object literal) {
    Literal<?> typed = Literals.iceberg(column.type(), literal);
    return onValue(
        column,
        name(column) + " " + comparison.sql() + " " + sql(column, literal),
        value ->
            !Literals.isNaN(value) && comparison.holds().test(Literals.compare(value, literal)),
        Expressions.predicate(comparison.operation(), column.name(), typed));
  }

  /**
   * Dialects differ on whether a null is "not NaN", so where that would matter, nulls are ruled
   * out.
   */
  private Filter nanTest(Column column, boolean negated) {
    features.add("IS NAN");
    Filter isNaN =
        onValue(
            column, name(column) + " IS NAN", Literals::isNaN, Expressions.isNaN(column.name()));
    boolean wantsNaN = dice.chance(0.5);
    Filter test = wantsNaN ? isNaN : isNaN.not().spelled(name(column) + " IS NOT NAN");
    return wantsNaN != negated ? test : notNull(column).and(test);
  }

  private Filter like(Column column) {
    features.add("LIKE");
    String text = ((String) literal(column)).replaceAll("[%_].*", "");
    int length = text.codePointCount(0, text.length());
    int kept = dice.chance(0.5) ? dice.between(0, length) : Math.max(0, length - 2);
    String prefix = text.substring(0, text.offsetByCodePoints(0, kept));
    Filter filter =
        onValue(
            column,
            "",
            value -> ((String) value).startsWith(prefix),
            Expressions.startsWith(column.name(), prefix));
    return maybeNot(column, filter, "LIKE " + Literals.quote(prefix + "%"));
  }

  private Filter in(Column column) {
    features.add("IN");
    List<Object> literals = new ArrayList<>();
    for (int i = dice.oneOf(1, 2, 4, 25); i > 0; i--) {
      literals.add(literal(column));
    }
    Filter filter =
        onValue(
            column,
            "",
            value -> literals.stream().anyMatch(literal -> Literals.compare(value, literal) == 0),
            Expressions.in(
                column.name(),
                literals.stream()
                    .map(l -> (Object) Literals.iceberg(column.type(), l).value())
                    .toList()));
    String list = literals.stream().map(l -> sql(column, l)).collect(Collectors.joining(", "));
    return maybeNot(column, filter, "IN (" + list + ")");
  }

  private Filter between(Column column, Object first, Object second) {
    features.add("BETWEEN");
    boolean ordered = Literals.compare(first, second) <= 0;
    Object low = ordered ? first : second;
    Object high = ordered ? second : first;
    Filter filter = compare(column, AT_LEAST, low).and(compare(column, AT_MOST, high));
    return maybeNot(column, filter, "BETWEEN " + sql(column, low) + " AND " + sql(column, high));
  }

  private Filter maybeNot(Column column, Filter filter, String test) {
    return dice.chance(0.3)
        ? filter.not().spelled(name(column) + " NOT " + test)
        : filter.spelled(name(column) + " " + test);
  }

  private Object literal(Column column) {
    Object value = rows.isEmpty() || dice.chance(0.2) ? null : column.valueIn(dice.pick(rows));
    return Literals.hasLiteral(value) ? value : Literals.random(column.type(), column.id(), values);
  }

  private String sql(Column column, Object value) {
    return Literals.sql(column.type(), value, dice);
  }

  private static String name(Column column) {
    return column.path().stream()
        .map(
            field -> field.name().matches("[A-Za-z]\\w*") ? field.name() : '"' + field.name() + '"')
        .collect(Collectors.joining("."));
  }
}
