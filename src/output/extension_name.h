#pragma once

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <string>
#include <string_view>

namespace calve::output {

inline constexpr std::string_view kUuidExtension = "arrow.uuid";
inline constexpr std::string_view kVariantExtension = "arrow.parquet.variant";
inline constexpr std::string_view kWkbExtension = "geoarrow.wkb";

/// From the field's type or, for an extension that Arrow has no class for, its metadata.
inline std::string ExtensionName(const arrow::Field& field) {
  if (field.type()->id() == arrow::Type::EXTENSION) {
    return static_cast<const arrow::ExtensionType&>(*field.type()).extension_name();
  }
  return field.HasMetadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
}

}  // namespace calve::output
