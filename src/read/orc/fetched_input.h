#pragma once

#include <orc/OrcFile.hh>

#include <memory>
#include <optional>

#include "stream/file_bytes.h"

namespace calve::read::orc_format {

/// Thrown through liborc when it reads what has not been fetched.
struct MissingBytes : std::runtime_error {
  explicit MissingBytes(io::ByteRange range)
      : std::runtime_error("the file refers to bytes outside its stripe: it is damaged"),
        range(range) {}
  io::ByteRange range;
};

/// A reader over a copy of `bytes`, which never blocks. `options` may hold a tail read before.
std::unique_ptr<orc::Reader> OpenFetched(const stream::FileBytes& bytes,
                                         const orc::ReaderOptions& options = {});

}  // namespace calve::read::orc_format
