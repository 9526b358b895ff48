package calve.oracle;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Random schemas, types and column names. Iceberg replaces the field ids given here. */
final class RandomTypes {
  private static final List<Type> EVERY_VERSION =
      parse(
          "boolean int long float double date time timestamp timestamptz string uuid binary"
              + " fixed[3] fixed[20] decimal(7,2) decimal(16,5) decimal(24,0) decimal(38,10)");
  private static final List<Type> SINCE_V3 = parse("timestamp_ns timestamptz_ns");
  private static final List<Type> SPATIAL = parse("geometry geography");

  private final Profile profile;
  private final Dice dice;
  private int lastId;
  private int lastName;

  RandomTypes(Profile profile, Dice dice) {
    this.profile = profile;
    this.dice = dice;
  }

  private static List<Type> parse(String names) {
    return Stream.of(names.split(" ")).map(Types::fromTypeName).toList();
  }

  /** A required {@code id}, most of the leaf types, and each kind of container. */
  Schema schema() {
    int version = profile.firstVersion();
    List<Type> types = new ArrayList<>(dice.sample(EVERY_VERSION, 8));
    types.addAll(parse("int string"));
    types.add(struct(version, 2));
    types.add(list(type(version, 2)));
    types.add(map(type(version, 1)));
    types.add(dice.chance(0.5) ? list(struct(version, 0)) : map(struct(version, 0)));
    if (version >= 3) {
      types.addAll(newInV3());
    }
    List<NestedField> fields = new ArrayList<>();
    fields.add(NestedField.required(++lastId, "id", Types.LongType.get()));
    dice.shuffled(types).forEach(type -> fields.add(field(type)));
    return new Schema(fields);
  }

  List<Type> newInV3() {
    List<Type> types = new ArrayList<>(SINCE_V3);
    types.add(Types.UnknownType.get());
    // Java cannot write these to ORC.
    if (!profile.usesOrc()) {
      types.add(Types.VariantType.get());
      types.add(dice.pick(SPATIAL));
    }
    return types;
  }

  Type leaf(int version) {
    return dice.pick(version >= 3 && dice.chance(0.1) ? SINCE_V3 : EVERY_VERSION);
  }

  Type type(int version, int depth) {
    if (depth == 0 || dice.chance(0.6)) {
      return leaf(version);
    }
    return switch (dice.between(0, 3)) {
      case 0 -> list(type(version, depth - 1));
      case 1 -> map(type(version, depth - 1));
      default -> struct(version, depth - 1);
    };
  }

  /** A name that the table has never had; some need quotes in SQL and escaping in Avro. */
  String name() {
    return (dice.chance(0.8) ? "c" : dice.oneOf("two words ", "größe", "Mixed", "9-")) + ++lastName;
  }

  private Type struct(int version, int depth) {
    List<NestedField> fields = new ArrayList<>();
    fields.add(field(dice.pick(parse("int float string decimal(7,2)"))));
    for (int i = dice.between(1, 3); i > 0; i--) {
      boolean variant = version >= 3 && !profile.usesOrc() && dice.chance(0.1);
      fields.add(field(variant ? Types.VariantType.get() : type(version, depth)));
    }
    return Types.StructType.of(dice.shuffled(fields));
  }

  private Type list(Type element) {
    return dice.chance(0.3)
        ? Types.ListType.ofRequired(++lastId, element)
        : Types.ListType.ofOptional(++lastId, element);
  }

  private Type map(Type value) {
    Type key = dice.pick(parse("string string int date"));
    return dice.chance(0.3)
        ? Types.MapType.ofRequired(++lastId, ++lastId, key, value)
        : Types.MapType.ofOptional(++lastId, ++lastId, key, value);
  }

  private NestedField field(Type type) {
    return type.typeId() != Type.TypeID.UNKNOWN && dice.chance(0.2)
        ? NestedField.required(++lastId, name(), type)
        : NestedField.optional(++lastId, name(), type);
  }
}
