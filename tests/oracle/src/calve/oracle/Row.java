package calve.oracle;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/**
 * An immutable struct: values by field id, in Iceberg's internal form (days, microseconds, byte
 * buffers). A field that is absent did not exist when the row was written, which is not a null.
 */
record Row(Map<Integer, Object> values) {
  static Row of(StructType type, BiFunction<Integer, NestedField, Object> valueAtPosition) {
    Map<Integer, Object> values = new HashMap<>();
    for (NestedField field : type.fields()) {
      values.put(field.fieldId(), valueAtPosition.apply(values.size(), field));
    }
    return new Row(values);
  }

  Object get(NestedField field) {
    return values.get(field.fieldId());
  }

  Row with(NestedField field, Object value) {
    Map<Integer, Object> copy = new HashMap<>(values);
    copy.put(field.fieldId(), value);
    return new Row(copy);
  }

  /** The row as a reader with this schema must see it: the spec's column projection. */
  Row as(StructType type) {
    return of(
        type,
        (position, field) ->
            values.containsKey(field.fieldId())
                ? project(field.type(), get(field))
                : field.initialDefault());
  }

  private static Object project(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case STRUCT -> ((Row) value).as(type.asStructType());
      case LIST, MAP -> mapChildren(type, value, Row::project);
      case LONG -> ((Number) value).longValue();
      case DOUBLE -> ((Number) value).doubleValue();
      default -> value;
    };
  }

  /** Converts the elements of a list, or the keys and values of a map. */
  static Object mapChildren(Type type, Object container, BiFunction<Type, Object, Object> convert) {
    if (type.isListType()) {
      List<Object> list = new ArrayList<>();
      for (Object element : (List<?>) container) {
        list.add(convert.apply(type.asListType().elementType(), element));
      }
      return list;
    }
    Map<Object, Object> map = new LinkedHashMap<>();
    for (Map.Entry<?, ?> entry : ((Map<?, ?>) container).entrySet()) {
      map.put(
          convert.apply(type.asMapType().keyType(), entry.getKey()),
          convert.apply(type.asMapType().valueType(), entry.getValue()));
    }
    return map;
  }
}
