package calve.oracle;

import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Types.StructType;

/** A spec's id, and its values by partition field id. */
record Partition(int specId, Row values) {
  static Partition of(PartitionSpec spec, Row row) {
    return new Partition(
        spec.specId(),
        Row.of(spec.partitionType(), (i, field) -> apply(spec, spec.fields().get(i), row)));
  }

  @SuppressWarnings("unchecked")
  static Object apply(PartitionSpec spec, PartitionField field, Row row) {
    Column source = Column.byId(spec.schema(), field.sourceId());
    Transform<Object, ?> transform = (Transform<Object, ?>) field.transform();
    return transform.bind(source.type()).apply(source.valueIn(row));
  }

  PartitionSpec spec(Table table) {
    return table.specs().get(specId);
  }

  /** Equality, whatever promotions lie between the two. */
  boolean sameAs(Partition other, Table table) {
    StructType type = spec(table).partitionType();
    return specId == other.specId && values.as(type).equals(other.values.as(type));
  }

  StructLike tuple(Table table) {
    StructType type = spec(table).partitionType();
    Row promoted = values.as(type);
    GenericRecord tuple = GenericRecord.create(type);
    type.fields().forEach(field -> tuple.setField(field.name(), promoted.get(field)));
    return tuple;
  }
}
