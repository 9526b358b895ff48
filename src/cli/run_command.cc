#include <unistd.h>

#include "calve/task.h"
#include "cli/delivery.h"
#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class RunCommand final : public Command {
 public:
  Description Describe() override {
    const Option files{
        .name = "FILE",
        .help =
            "Task lines or a shard, as plan or Java Iceberg wrote them (default: -, standard "
            "input)",
        .set = [this](const std::string& path) { return StoreText(paths_.emplace_back())(path); },
        .repeatable = true};
    const OptionGroup execution = execution_.Options().With(
        {{"--no-prune", "", "Trust no statistic: test every row", StoreFlag(prune_, false)}});
    return {"run",
            "Read the rows of tasks or shards",
            {{"Arguments", {files}}, output_.Options(), execution, common_.Options()},
            {"calve run shards/shard-00003.json --output part-3.parquet",
             "calve plan warehouse/db/trips | calve run",
             "calve run tasks.jsonl --relocate s3://lake=/mnt/lake"}};
  }

  Status Check() const override {
    if (paths_.empty() && isatty(STDIN_FILENO) != 0) {
      return Status::Invalid("give a FILE of tasks, or pipe in the output of 'calve plan'");
    }
    return output_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    if (paths_.empty()) paths_.emplace_back("-");
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    ARROW_ASSIGN_OR_RAISE(
        const auto reader,
        RunTaskFiles(supervisor.StartRuntime(execution_.runtime), paths_,
                     {common_.Storage(supervisor), delivery.Suit(execution_.read), prune_}));
    delivery.Follow(reader);
    return delivery.SendRows(reader);
  }

 private:
  std::vector<std::string> paths_;
  bool prune_ = true;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace calve::cli
