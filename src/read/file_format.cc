#include "read/file_format.h"

#include "read/avro/avro_file.h"
#include "read/parquet/parquet_file.h"

namespace calve::read {

Result<std::unique_ptr<FileReader>> MakeFileReader(format::FileFormat format,
                                                   const stream::Execution& execution) {
  switch (format) {
    case format::FileFormat::kParquet:
      return MakeParquetReader(execution);
    case format::FileFormat::kOrc:
      return Status::NotImplemented("ORC files are not supported yet");
    case format::FileFormat::kAvro:
      return MakeAvroReader();
    case format::FileFormat::kPuffin:
      break;
  }
  return Status::Invalid("a Puffin file holds no rows");
}

}  // namespace calve::read
