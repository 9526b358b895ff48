package calve.oracle;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/** A field of a schema, with the fields that lead down to it. */
record Column(List<NestedField> path) {
  /** Every field at every depth, list elements and map values included; map keys are not. */
  static List<Column> all(Schema schema) {
    List<Column> columns = new ArrayList<>();
    collect(List.of(), schema.asStruct(), columns);
    return columns;
  }

  /** The fields that have one value a row: those outside lists and maps. */
  static List<Column> addressable(Schema schema) {
    return all(schema).stream().filter(column -> !column.repeated()).toList();
  }

  static Column byId(Schema schema, int id) {
    return all(schema).stream().filter(column -> column.id() == id).findFirst().orElseThrow();
  }

  private static void collect(List<NestedField> parents, Type type, List<Column> columns) {
    List<NestedField> fields = type.asNestedType().fields();
    for (NestedField field : type.isMapType() ? fields.subList(1, 2) : fields) {
      List<NestedField> path = new ArrayList<>(parents);
      path.add(field);
      columns.add(new Column(path));
      if (field.type().isNestedType()) {
        collect(path, field.type(), columns);
      }
    }
  }

  NestedField top() {
    return path.get(0);
  }

  NestedField field() {
    return path.get(path.size() - 1);
  }

  int id() {
    return field().fieldId();
  }

  Type type() {
    return field().type();
  }

  String name() {
    return path.stream().map(NestedField::name).collect(Collectors.joining("."));
  }

  boolean nested() {
    return path.size() > 1;
  }

  Column parent() {
    return new Column(path.subList(0, path.size() - 1));
  }

  boolean repeated() {
    return nested() && (!parent().type().isStructType() || parent().repeated());
  }

  boolean floating() {
    return type().typeId() == Type.TypeID.FLOAT || type().typeId() == Type.TypeID.DOUBLE;
  }

  /** Whether the values have an order and a literal. */
  boolean comparable() {
    return switch (type().typeId()) {
      case STRUCT, LIST, MAP, VARIANT, UNKNOWN, GEOMETRY, GEOGRAPHY -> false;
      default -> true;
    };
  }

  /** Null where a parent is null. */
  Object valueIn(Row row) {
    Row holder = nested() ? (Row) parent().valueIn(row) : row;
    return holder == null ? null : holder.get(field());
  }

  /** The top-level field, with nothing in it but this column. */
  NestedField pruned() {
    NestedField result = field();
    for (int depth = path.size() - 2; depth >= 0; depth--) {
      result = NestedField.from(path.get(depth)).ofType(StructType.of(result)).build();
    }
    return result;
  }
}
