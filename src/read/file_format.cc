#include "read/file_format.h"

#include "read/file_readers.h"
#include "runtime/module.h"

namespace calve::read {

Result<std::unique_ptr<FileReader>> MakeFileReader(format::FileFormat format,
                                                   const stream::Execution& execution) {
  switch (format) {
    case format::FileFormat::kParquet:
      return MakeParquetReader(execution);
    case format::FileFormat::kOrc: {
      static const auto make = CALVE_MODULE_FUNCTION("orc", calve_make_orc_reader);
      ARROW_RETURN_NOT_OK(make.status());
      return std::unique_ptr<FileReader>((*make)(execution));
    }
    case format::FileFormat::kAvro:
      return MakeAvroReader();
    case format::FileFormat::kPuffin:
      break;
  }
  return Status::Invalid("a Puffin file holds no rows");
}

}  // namespace calve::read
