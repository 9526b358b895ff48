#include "cli/command.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

constexpr int kMostThreads = 4096;

}  // namespace

OptionGroup CommonArguments::Options() {
  const auto set = [this](const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(auto pair, ParsePair(text));
    storage.properties.insert_or_assign(std::move(pair.first), std::move(pair.second));
    return Status::OK();
  };
  const auto relocate = [this](const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(auto pair, ParsePair(text));
    if (pair.second.empty()) return Status::Invalid("the new prefix is empty");
    storage.relocations.push_back({std::move(pair.first), std::move(pair.second)});
    return Status::OK();
  };
  return {
      "Settings",
      {{"--catalog", "NAME", "The catalog, as .pyiceberg.yaml or the PYICEBERG_* variables name it",
        StoreText(storage.catalog)},
       {"--set", "KEY=VALUE",
        "A catalog or storage setting: uri, warehouse, credential, token, s3.endpoint, s3.region, "
        "s3.access-key-id, s3.secret-access-key and others. The AWS_* variables work too",
        set, /*repeatable=*/true},
       {"--relocate", "OLD=NEW",
        "Read files recorded under the prefix OLD from NEW. The longest prefix wins", relocate,
        /*repeatable=*/true},
       {"--timezone", "ZONE",
        "For the times that you give without a zone (default: UTC). A name such as Europe/Paris, "
        "or an offset such as +05:30",
        StoreText(timezone)},
       {"--cache-dir", "DIR",
        "Keep what is read of remote tables in DIR, for later runs (default: CALVE_CACHE_DIR, else "
        "no cache)",
        StoreText(cache_dir)},
       {"--cache-size", "SIZE", "The most to keep there (default: CALVE_CACHE_SIZE, else 10GiB)",
        StoreSize(cache_size)},
       {"--verbose", "", "Log each request to a store or a catalog on stderr, without secrets",
        StoreFlag(verbose)}}};
}

StorageOptions CommonArguments::Storage(Supervisor& supervisor) const {
  StorageOptions options = storage;
  options.on_notice = [&supervisor](const std::string& notice) { supervisor.Notice(notice); };
  return options;
}

OptionGroup SelectionArguments::SnapshotOptions() {
  return {
      "Selection",
      {{"--snapshot", "ID", "Read this snapshot", StoreInteger<int64_t>(scan.snapshot_id)},
       {"--ref", "NAME", "Read this branch or tag", StoreText(scan.ref)},
       {"--as-of", "TIME", "Read the table as it was then: ISO 8601, or milliseconds since 1970",
        StoreText(scan.as_of)}}};
}

OptionGroup SelectionArguments::RowOptions() {
  OptionGroup group = SnapshotOptions();
  group.options.insert(
      group.options.begin(),
      {{"--columns", "a,b.c",
        "Only these columns, in this order. Put odd names in double quotes. Of a variant v, v.a "
        "gives an object with only that path",
        StoreNames(scan.columns)},
       {"--filter", "TEXT",
        "Only rows for which this SQL predicate is true, such as \"city = 'Oslo'\". @FILE reads it "
        "from a file, and @- from standard input",
        StoreFilter(scan.filter)},
       {"--limit", "N", "At most N rows", StoreInteger<int64_t>(scan.limit, int64_t{0})}});
  return group;
}

OptionGroup SelectionArguments::Options() {
  OptionGroup group = RowOptions();
  group.options.push_back({"--since-snapshot", "SNAPSHOT",
                           "Only rows appended after this one: an id, a branch or a tag",
                           StoreText(scan.since_ref)});
  group.options.push_back({"--skip-overwrites", "",
                           "With --since-snapshot: pass over commits that overwrite or delete",
                           StoreFlag(scan.skip_overwrites)});
  return group;
}

Status SelectionArguments::Check() const {
  if ((scan.snapshot_id && (scan.ref || scan.as_of)) || (scan.ref && scan.as_of)) {
    return Status::Invalid("give only one of --snapshot, --ref and --as-of");
  }
  if (scan.skip_overwrites && !scan.since_ref) {
    return Status::Invalid("--skip-overwrites needs --since-snapshot");
  }
  return Status::OK();
}

ScanOptions SelectionArguments::Scan(const CommonArguments& common) const {
  ScanOptions options = scan;
  options.timezone = common.timezone;
  return options;
}

OptionGroup ExecutionArguments::Options() {
  const auto open_ahead = [this](const std::string& text) {
    if (text == "auto" || StoreInteger<int>(read.open_ahead, 0)(text).ok()) return Status::OK();
    return Status::Invalid("'", text, "' is neither auto nor a number of files");
  };
  Offering choose_planning =
      StoreChoice<Planning>(planning, {{"lazy", Planning::kLazy}, {"eager", Planning::kEager}});
  choose_planning.set = [this, store = choose_planning.set](const std::string& text) {
    ARROW_RETURN_NOT_OK(store(text));
    read.planning = *planning;
    return Status::OK();
  };
  return {
      "Execution",
      {{"--threads", "N", "Threads that decode and encode (default: one for each core)",
        StoreInteger<int>(runtime.threads, 1, kMostThreads)},
       {"--open-ahead", "auto|N",
        "Files that each thread keeps open ahead (default: auto, as many as memory allows). 0 "
        "opens one file after another",
        open_ahead},
       {"--memory-limit", "SIZE",
        "For fetched data, deletes and waiting batches (default: 256MiB a thread and at least "
        "1GiB, or a quarter of the memory available if less)",
        StoreSize(runtime.memory_limit)},
       {"--spill-dir", "DIR", "For what passes the memory limit (default: TMPDIR, else /tmp)",
        StoreText(read.spill_directory)},
       {"--planning", "lazy|eager",
        "lazy (the default) starts on the data files at once; eager first reads every manifest",
        choose_planning},
       {"--ordered", "", "Keep the table's order of files and rows", StoreFlag(read.ordered)},
       {"--batch-size", "N", "The most rows in a batch (default: 32768)",
        StoreInteger<int32_t>(read.batch_size, 1)},
       {"--slice-rows", "N", "The most rows of a row group that one thread takes (default: 262144)",
        StoreInteger<int32_t>(read.slice_rows, 1)},
       {"--metrics", "FILE", "Write counts and times to FILE, as JSON", StoreText(metrics_path)},
       {"--no-progress", "", "Show no progress bar", StoreFlag(show_progress, false)}}};
}

OptionGroup ExecutionArguments::Options(bool& prune) {
  return Options().With({{"--no-prune", "", "Trust no statistic: read every file, test every row",
                          StoreFlag(prune, false)}});
}

OptionGroup OutputArguments::Options() {
  using enum OutputFormat;
  const std::vector<std::string> codecs = {"none",   "zstd", "gzip",  "lz4",
                                           "brotli", "bz2",  "snappy"};
  return {
      "Output",
      {{"--format", "FORMAT",
        "table, csv, jsonl, arrow, parquet or null (default: by the path's ending, else parquet "
        "in a folder, table on a terminal and csv in a pipe). On a terminal, binary and compressed "
        "output is refused, and scan gives one screenful unless it has a limit, a format or an "
        "output",
        StoreChoice<OutputFormat>(options.format, {{"table", kTable},
                                                   {"csv", kCsv},
                                                   {"jsonl", kJsonLines},
                                                   {"arrow", kArrow},
                                                   {"parquet", kParquet},
                                                   {"null", kNull}})},
       {"--output", "PATH",
        "Write to PATH, which appears only when complete. DIR/ is a folder of files, whose parent "
        "must exist. A replaced file keeps its permissions, a symbolic link is followed, and a "
        "device or a FIFO is written in place",
        StoreText(path)},
       {"--partition-by", "a,b",
        "In a folder, put rows in Hive-style folders: a=VALUE/b=VALUE/. Where many partitions are "
        "mixed, a higher memory limit gives fewer files. A column's name is percent-encoded as a "
        "value is, as is a leading _ or dot, and DuckDB shows it so",
        StoreNames(options.partition_by)},
       {"--max-file-size", "SIZE",
        "In a folder, the most bytes in a file (default: 512MiB). Only a file of one row can pass "
        "it",
        StoreSize(options.max_file_size)},
       {"--compression", "CODEC",
        fmt::format("{} (default: zstd for parquet, else by the path's ending). Arrow takes only "
                    "lz4 and zstd, Parquet no bz2, and text no snappy, nor in a folder brotli",
                    fmt::join(codecs, ", ")),
        Offering{codecs, StoreText(options.compression)}},
       {"--guard-formulas", "",
        "In csv, put ' before text that a spreadsheet would run. That is a string or a name that "
        "starts, after any spaces, with =, +, -, @, a tab or a line break",
        StoreFlag(options.guard_formulas)}}};
}

Status OutputArguments::Check() const {
  if (!OutputFolder::IsNamedBy(path) && (!options.partition_by.empty() || options.max_file_size)) {
    return Status::Invalid(options.max_file_size ? "--max-file-size" : "--partition-by",
                           " needs --output DIR/, with the closing slash");
  }
  return options.Check(path);
}

void Command::SetUpRuntime(Supervisor& supervisor) {
  execution_.runtime.cache_dir = common_.cache_dir;
  execution_.runtime.cache_size = common_.cache_size;
  const auto notice = [&supervisor](const std::string& line) { supervisor.Notice(line); };
  execution_.runtime.on_outage = notice;
  if (common_.verbose) execution_.runtime.on_request = notice;
}

OptionGroup Command::TableOptions() {
  return {"Arguments",
          {{.name = "TABLE",
            .help = "A table's folder or a metadata file, as a path or a URI; or namespace.table "
                    "in a catalog",
            .set = StoreText(location_),
            .required = true}}};
}

arrow::Result<Table> Command::OpenTable(Supervisor& supervisor) const {
  return Table::Open(supervisor.StartRuntime(execution_.runtime), location_,
                     common_.Storage(supervisor));
}

arrow::Result<Scan> Command::OpenScan(Supervisor& supervisor) const {
  ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
  return table.NewScan(selection_.Scan(common_));
}

arrow::Result<std::string> ProgramFolder() {
  // The wheel's `calve sql` runs inside Python, from a library.
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&ProgramFolder), &self) != 0 &&
      std::string_view(self.dli_fname).ends_with("/libcalve_program.so")) {
    return (std::filesystem::path(self.dli_fname).parent_path() / "../bin").string();
  }
  std::error_code error;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return arrow::Status::IOError("cannot find calve's own folder: ", error.message());
  return program.parent_path().string();
}

arrow::Result<void*> LoadFrontEnd(std::string_view name, const char* symbol) {
  // The wheel's command loads SQL beforehand, for the DuckDB that Python has.
  if (void* const loaded = dlsym(RTLD_DEFAULT, symbol)) return loaded;
  ARROW_ASSIGN_OR_RAISE(const std::filesystem::path folder, ProgramFolder());
  const auto path = folder / CALVE_TO_LIBRARIES / ("libcalve_" + std::string(name) + ".so");
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    return arrow::Status::NotImplemented(
        "this copy of calve has no ", name, " support. ",
        name == "sql" ? "If pip installed it, run: pip install 'calve[duckdb]'. " : "",
        "The full program has it: take the archive calve-" CALVE_VERSION
        "-linux-x86_64.tar.gz, which ./dev package makes in a checkout of calve");
  }
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, symbol);
  if (entry == nullptr)
    return arrow::Status::IOError("cannot load ", name, " support: ", dlerror());
  return entry;
}

}  // namespace calve::cli
