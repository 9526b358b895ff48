#pragma once

#include <optional>
#include <string>
#include <string_view>

// Locations as tables record them. They look like URIs but are literal: nothing here decodes a
// percent sign, cuts at `?` or `#`, or tidies the middle of a path.
namespace calve::io {

/// In lower case, with s3a and s3n as "s3", gcs as "gs", and "file" for a plain path.
std::string SchemeOf(std::string_view uri);

bool IsLocal(std::string_view uri);

/// One spelling for each place: s3a and s3n become s3, and a local file becomes its plain path,
/// with no leading `./`. The working folder is "".
std::string Canonical(std::string_view uri);

/// `uri` itself, unless it is a local path that is relative or has `.` or `..` in it.
std::string Absolute(std::string_view uri);

/// What follows `prefix` and its slash in `uri`, if `uri` is that place or lies under it.
std::optional<std::string> Below(std::string_view prefix, std::string_view uri);

/// `folder`, one slash and `name`; just `folder` for an empty name.
std::string Join(std::string_view folder, std::string_view name);

/// Each returns part of its argument. A root keeps its slashes.
std::string_view WithoutTrailingSlashes(std::string_view uri);
std::string_view BaseName(std::string_view uri);
std::string_view Parent(std::string_view uri);

}  // namespace calve::io
