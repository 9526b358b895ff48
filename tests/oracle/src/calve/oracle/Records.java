package calve.oracle;

import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.DateTimeUtil;

/** Converts between rows and the records of Iceberg's generic readers and writers. */
final class Records {
  private Records() {}

  static Record toRecord(StructType type, Row row) {
    Record record = GenericRecord.create(type);
    type.fields().forEach(f -> record.setField(f.name(), toGeneric(f.type(), row.get(f))));
    return record;
  }

  static Row toRow(StructType type, Record record) {
    return Row.of(type, (position, field) -> toInternal(field.type(), record.get(position)));
  }

  static Object toGeneric(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case STRUCT -> toRecord(type.asStructType(), (Row) value);
      case LIST, MAP -> Row.mapChildren(type, value, Records::toGeneric);
      default -> GenericDataUtil.internalToGeneric(type, value);
    };
  }

  private static Object toInternal(Type type, Object value) {
    // Java's readers leave some defaults in their internal form.
    if (value == null || value instanceof Number || value instanceof ByteBuffer) {
      return value;
    }
    return switch (type.typeId()) {
      case STRUCT -> toRow(type.asStructType(), (Record) value);
      case LIST, MAP -> Row.mapChildren(type, value, Records::toInternal);
      case DATE -> DateTimeUtil.daysFromDate((LocalDate) value);
      case TIME -> DateTimeUtil.microsFromTime((LocalTime) value);
      case TIMESTAMP ->
          value instanceof OffsetDateTime zoned
              ? DateTimeUtil.microsFromTimestamptz(zoned)
              : DateTimeUtil.microsFromTimestamp((LocalDateTime) value);
      case TIMESTAMP_NANO ->
          value instanceof OffsetDateTime zoned
              ? DateTimeUtil.nanosFromTimestamptz(zoned)
              : DateTimeUtil.nanosFromTimestamp((LocalDateTime) value);
      case FIXED -> ByteBuffer.wrap((byte[]) value);
      default -> value;
    };
  }
}
