#include "output/encoding.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace calve::output {
namespace {

using arrow::Compression;

constexpr auto kEndings = std::to_array<std::pair<std::string_view, OutputFormat>>({
    {".csv", OutputFormat::kCsv},
    {".jsonl", OutputFormat::kJsonLines},
    {".ndjson", OutputFormat::kJsonLines},
    {".json", OutputFormat::kJsonLines},
    {".arrow", OutputFormat::kArrow},
    {".arrows", OutputFormat::kArrow},
    {".feather", OutputFormat::kArrow},
    {".ipc", OutputFormat::kArrow},
    {".parquet", OutputFormat::kParquet},
});

struct Codec {
  std::string_view name;
  std::string_view ending;
  std::optional<Compression::type> for_text;
  std::optional<Compression::type> for_arrow;
  std::optional<Compression::type> for_parquet;

  std::optional<Compression::type> For(OutputFormat format) const {
    if (format == OutputFormat::kNull) return Compression::UNCOMPRESSED;
    if (format == OutputFormat::kArrow) return for_arrow;
    return format == OutputFormat::kParquet ? for_parquet : for_text;
  }
};

constexpr auto kCodecs = std::to_array<Codec>({
    {"none", "", Compression::UNCOMPRESSED, Compression::UNCOMPRESSED, Compression::UNCOMPRESSED},
    {"zstd", ".zst", Compression::ZSTD, Compression::ZSTD, Compression::ZSTD},
    {"gzip", ".gz", Compression::GZIP, {}, Compression::GZIP},
    {"lz4", ".lz4", Compression::LZ4_FRAME, Compression::LZ4_FRAME, Compression::LZ4},
    {"brotli", ".br", Compression::BROTLI, {}, Compression::BROTLI},
    {"bz2", ".bz2", Compression::BZ2, {}, {}},
    {"snappy", "", {}, {}, Compression::SNAPPY},
});

Result<Compression::type> FindCodec(std::string_view name, OutputFormat format) {
  std::string choices;
  for (const Codec& codec : kCodecs) {
    const auto type = codec.For(format);
    if (!type) continue;
    if (codec.name == AsciiLower(name)) return *type;
    choices.append(choices.empty() ? "" : ", ").append(codec.name);
  }
  return Status::Invalid("this format has no compression '", name, "'; choose from ", choices);
}

// `ending` is in lower case, and the path in any.
bool HasEnding(std::string_view path, std::string_view ending) {
  return AsciiLower(path).ends_with(ending);
}

Status CheckLayout(const OutputOptions& options, const Encoding& encoding, bool is_folder) {
  if (!is_folder) {
    if (options.partition_by.empty() && !options.max_file_size) return Status::OK();
    return Status::Invalid("partitions and a file size need a folder: a path that ends in /");
  }
  if (options.max_file_size.value_or(1) < 1) {
    return Status::Invalid("the size of a file must be at least 1 byte");
  }
  if (!encoding.is_parallel()) {
    return Status::Invalid("a folder holds parquet, arrow, csv or jsonl files");
  }
  if (encoding.is_text() && !encoding.compresses_apart()) {
    return Status::Invalid(
        "text in a folder cannot be compressed with brotli; choose another codec");
  }
  return Status::OK();
}

}  // namespace

Result<Encoding> ChooseEncoding(const OutputOptions& options, std::string_view path,
                                bool is_terminal) {
  if (const size_t colon = path.find("://"); colon != path.npos && path.find('/') > colon) {
    return Status::NotImplemented("cannot write to ", path, ": output goes to a local path only");
  }
  if (options.threads < 0 || options.memory_limit < 0) {
    return Status::Invalid("neither the number of threads nor the memory limit can be negative");
  }
  const bool is_folder = OutputFolder::IsNamedBy(path);
  if (is_folder) path = path.substr(0, path.find_last_not_of('/') + 1);
  const auto* wrapper = std::ranges::find_if(kCodecs, [&](const Codec& codec) {
    return !codec.ending.empty() && HasEnding(path, codec.ending);
  });
  const bool is_wrapped = wrapper != kCodecs.end();
  const std::string_view stem =
      path.substr(0, path.size() - (is_wrapped ? wrapper->ending.size() : 0));

  Encoding encoding{.format = is_terminal ? OutputFormat::kTable : OutputFormat::kCsv,
                    .guard_formulas = options.guard_formulas,
                    .arrow_as_file = !HasEnding(path, ".arrows")};
  if (is_folder) encoding.format = OutputFormat::kParquet;
  for (const auto& [ending, format] : kEndings) {
    if (HasEnding(stem, ending)) encoding.format = format;
  }
  encoding.format = options.format.value_or(encoding.format);
  if (is_wrapped && !encoding.is_text()) {
    return Status::Invalid("Arrow and Parquet files are compressed inside; leave ", wrapper->ending,
                           " off ", path, " and name a compression");
  }
  std::string_view codec = encoding.format == OutputFormat::kParquet ? "zstd" : "none";
  if (is_wrapped) codec = wrapper->name;
  if (options.compression) codec = *options.compression;
  ARROW_ASSIGN_OR_RAISE(encoding.codec, FindCodec(codec, encoding.format));
  if (is_terminal && (!encoding.is_text() || encoding.codec != Compression::UNCOMPRESSED)) {
    return Status::Invalid(
        "binary output is not written to a terminal; send it to a file or a pipe");
  }
  ARROW_RETURN_NOT_OK(CheckLayout(options, encoding, is_folder));
  return encoding;
}

std::string EndingOf(const Encoding& encoding) {
  if (encoding.format == OutputFormat::kArrow && !encoding.arrow_as_file) return ".arrows";
  std::string ending(
      std::ranges::find(kEndings, encoding.format, &decltype(kEndings)::value_type::second)->first);
  if (encoding.is_text())
    ending += std::ranges::find(kCodecs, encoding.codec, &Codec::for_text)->ending;
  return ending;
}

}  // namespace calve::output

arrow::Status calve::OutputOptions::Check(std::string_view path) const {
  return output::ChooseEncoding(*this, path, false).status();
}

calve::OutputFormat calve::OutputOptions::FormatFor(std::string_view path, bool is_terminal) const {
  const auto encoding = output::ChooseEncoding(*this, path, is_terminal);
  return encoding.ok() ? encoding->format : format.value_or(OutputFormat::kCsv);
}

bool calve::OutputOptions::IsText(std::string_view path) const {
  const auto encoding = output::ChooseEncoding(*this, path, /*is_terminal=*/false);
  return encoding.ok() && encoding->is_text() && !OutputFolder::IsNamedBy(path);
}

calve::ReadOptions calve::OutputOptions::Suit(ReadOptions read, std::string_view path) const {
  const auto encoding = output::ChooseEncoding(*this, path, /*is_terminal=*/false);
  if (!encoding.ok()) return read;
  read.callers_decode = encoding->is_parallel();
  // Only Arrow shows its batches. Joining them would hold text back, and copy for nothing.
  read.full_batches = encoding->format == OutputFormat::kArrow;
  return read;
}
