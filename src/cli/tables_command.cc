#include "calve/output.h"
#include "cli/delivery.h"
#include "cli/option_groups.h"
#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class TablesCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup arguments = {
        "Arguments",
        {{"NAMESPACE", "", "Only the tables in this namespace and below it", StoreText(within_)}}};
    return {"tables",
            "List a catalog's tables",
            {arguments, common_.Options()},
            {"calve tables --catalog prod", "calve tables db --set uri=sqlite:///catalog.db"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, {}));
    ARROW_ASSIGN_OR_RAISE(
        const std::vector<std::string> names,
        ListTables(supervisor.StartRuntime({}), within_, common_.Storage(supervisor)));
    std::string text;
    for (const std::string& name : names) text += Printable(name) + '\n';
    return delivery.SendText(text);
  }

 private:
  std::string within_;
  CommonArguments common_;
};

}  // namespace

std::unique_ptr<Command> MakeTablesCommand() { return std::make_unique<TablesCommand>(); }

}  // namespace calve::cli
