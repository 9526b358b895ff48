#include "read/file_format.h"

#include "read/avro/avro_file.h"
#include "read/orc/orc_file.h"
#include "read/parquet/parquet_file.h"

namespace calve::read {

Result<std::unique_ptr<FileReader>> MakeFileReader(format::FileFormat format,
                                                   const stream::Execution& execution) {
  switch (format) {
    case format::FileFormat::kParquet:
      return MakeParquetReader(execution);
    case format::FileFormat::kOrc:
#ifdef CALVE_WITH_ORC
      return MakeOrcReader(execution);
#else
      return Status::NotImplemented("this build of calve was made without ORC (CALVE_WITH_ORC)");
#endif
    case format::FileFormat::kAvro:
      return MakeAvroReader();
    case format::FileFormat::kPuffin:
      break;
  }
  return Status::Invalid("a Puffin file holds no rows");
}

}  // namespace calve::read
