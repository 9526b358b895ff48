package calve.oracle;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Random changes to a table's schema, partition spec and format version. */
final class Evolution {
  private final BaseTable table;
  private final RandomTypes types;
  private final RandomValues values;
  private final Dice dice;
  private final Set<String> features;
  private final int firstTransform;

  Evolution(
      BaseTable table,
      RandomTypes types,
      RandomValues values,
      Dice dice,
      Set<String> features,
      int firstTransform) {
    this.table = table;
    this.types = types;
    this.values = values;
    this.dice = dice;
    this.features = features;
    this.firstTransform = firstTransform;
  }

  int version() {
    return table.operations().current().formatVersion();
  }

  void upgrade() {
    int next = version() + 1;
    table.updateProperties().set(TableProperties.FORMAT_VERSION, "" + next).commit();
    features.add("upgrade to v" + next);
    if (next == 3) {
      UpdateSchema update = table.updateSchema();
      types.newInV3().forEach(type -> update.addColumn(types.name(), type));
      update.commit();
    }
  }

  /** One change of each kind, each at a random depth. */
  void changeSchema() {
    choose(column -> isMember(column) && !column.name().equals("id")).ifPresent(this::rename);
    choose(Evolution::isMember).ifPresent(this::move);
    choose(column -> wider(column.type()) != null).ifPresent(this::promote);
    choose(this::canDrop).ifPresent(this::dropAndAddAgain);
    add(dice.chance(0.5) ? null : choose(column -> column.type().isStructType()).orElse(null));
  }

  /** Promotes, drops or renames a column by which rows were deleted. */
  void changeKey(Column key) {
    if (wider(key.type()) != null && dice.chance(0.7)) {
      promote(key);
    } else if (canDrop(key) && dice.chance(0.5)) {
      dropAndAddAgain(key);
    } else if (!key.name().equals("id")) {
      rename(key);
    }
  }

  void changeSpec() {
    List<PartitionField> active = activeFields();
    if (active.size() >= 2 || (!active.isEmpty() && dice.chance(0.4))) {
      table.updateSpec().removeField(dice.pick(active).name()).commit();
      features.add("partition field removed");
    }
    List<Column> sources =
        Column.addressable(table.schema()).stream()
            .filter(column -> column.comparable() && !isSource(table.spec(), column))
            .toList();
    // Transforms take turns, so that the tables of any seed have them all.
    List<Transform<?, ?>> transforms = new ArrayList<>(transforms());
    Collections.rotate(transforms, firstTransform + 3 * table.specs().size());
    for (Transform<?, ?> transform : transforms) {
      List<Column> fitting =
          sources.stream().filter(column -> fits(transform, column.type())).toList();
      if (!fitting.isEmpty()) {
        Column source = dice.pick(fitting);
        String name = "p" + table.specs().size() + dice.oneOf("", "", " x");
        table.updateSpec().addField(name, Expressions.transform(source.name(), transform)).commit();
        return;
      }
    }
  }

  /**
   * Drops a column that only earlier specs use. Java forgets that field's values in any manifest
   * that it writes afterwards, so this is only fit to be a history's last step.
   */
  void dropPartitionSource() {
    for (PartitionField field : activeFields()) {
      Column source = Column.byId(table.schema(), field.sourceId());
      if (version() > 1 && !source.nested() && !source.name().equals("id")) {
        table.updateSpec().removeField(field.name()).commit();
        if (!isSource(table.spec(), source)) {
          table.updateSchema().deleteColumn(source.name()).commit();
          features.add("partition source dropped");
          return;
        }
      }
    }
  }

  private List<PartitionField> activeFields() {
    return table.spec().fields().stream().filter(field -> !field.transform().isVoid()).toList();
  }

  private List<Transform<?, ?>> transforms() {
    return List.of(
        Transforms.identity(),
        Transforms.identity(),
        Transforms.bucket(dice.oneOf(2, 3, 16)),
        Transforms.truncate(dice.oneOf(2, 10, 50)),
        Transforms.year(),
        Transforms.month(),
        Transforms.day(),
        Transforms.hour());
  }

  /** Java writes a fixed partition value with a length before it, which makes invalid Avro. */
  private static boolean fits(Transform<?, ?> transform, Type type) {
    return transform.canTransform(type)
        && !(transform.isIdentity() && type.typeId() == Type.TypeID.FIXED);
  }

  private Optional<Column> choose(Predicate<Column> fit) {
    return dice.shuffled(Column.all(table.schema())).stream().filter(fit).findFirst();
  }

  private void rename(Column column) {
    table.updateSchema().renameColumn(column.name(), types.name()).commit();
    note("rename", column);
  }

  private void move(Column column) {
    table.updateSchema().moveFirst(column.name()).commit();
    note("reorder", column);
  }

  private void promote(Column column) {
    table.updateSchema().updateColumn(column.name(), wider(column.type())).commit();
    note("promote", column);
    features.add("promote " + column.type().typeId());
  }

  private void dropAndAddAgain(Column column) {
    table.updateSchema().deleteColumn(column.name()).commit();
    if (dice.chance(0.7)) {
      String parent = column.nested() ? column.parent().name() : null;
      Type type = column.comparable() ? column.type() : types.leaf(version());
      table.updateSchema().addColumn(parent, column.field().name(), type).commit();
      note("drop and add again", column);
    }
  }

  private void add(Column parent) {
    String parentName = parent == null ? null : parent.name();
    String name = types.name();
    Type type = types.type(version(), 2);
    UpdateSchema update = table.updateSchema();
    boolean withDefault = version() >= 3 && type.isPrimitiveType() && dice.chance(0.8);
    if (!withDefault) {
      update.addColumn(parentName, name, type);
    } else if (dice.chance(0.3)) {
      update.addRequiredColumn(parentName, name, type, randomDefault(type));
    } else {
      update.addColumn(parentName, name, type, randomDefault(type));
    }
    update.commit();
    Column added =
        Column.byId(
            table.schema(),
            table.schema().findField(parent == null ? name : parentName + "." + name).fieldId());
    note(withDefault ? "add with default" : "add", added);
    if (withDefault && dice.chance(0.5)) {
      // Changes only the write default, which a reader must not use.
      table.updateSchema().updateColumnDefault(added.name(), randomDefault(type)).commit();
    }
  }

  private Literal<?> randomDefault(Type type) {
    return Literals.iceberg(type, Literals.random(type, 1, values));
  }

  private void note(String change, Column column) {
    String depth = column.nested() ? " in struct" : "";
    features.add(change + (column.repeated() ? " in list or map" : depth));
  }

  /** Whether the column is a field of a struct, and not a list's element or a map's value. */
  private static boolean isMember(Column column) {
    return !column.nested() || column.parent().type().isStructType();
  }

  private boolean canDrop(Column column) {
    if (!isMember(column) || column.name().equals("id")) {
      return false;
    }
    List<Column> dropped = new ArrayList<>(Column.all(table.schema()));
    dropped.removeIf(other -> !other.path().contains(column.field()));
    boolean partitions =
        table.specs().values().stream()
            .anyMatch(spec -> dropped.stream().anyMatch(other -> isSource(spec, other)));
    return !partitions
        && (!column.nested() || column.parent().type().asStructType().fields().size() > 1);
  }

  private static boolean isSource(PartitionSpec spec, Column column) {
    return !spec.getFieldsBySourceId(column.id()).isEmpty();
  }

  /** The type that this one can be promoted to, or null. */
  private static Type.PrimitiveType wider(Type type) {
    if (type instanceof Types.DecimalType decimal && decimal.precision() < 38) {
      return Types.DecimalType.of(Math.min(38, decimal.precision() + 9), decimal.scale());
    }
    return switch (type.typeId()) {
      case INTEGER -> Types.LongType.get();
      case FLOAT -> Types.DoubleType.get();
      default -> null;
    };
  }
}
