#include "cli/command.h"

namespace calve::cli {

std::unique_ptr<Command> MakeScanCommand();
std::unique_ptr<Command> MakeCountCommand();
std::unique_ptr<Command> MakePlanCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeInspectCommand();
std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeChangesCommand();
std::unique_ptr<Command> MakeTablesCommand();
std::unique_ptr<Command> MakeSqlCommand();
std::unique_ptr<Command> MakeServeCommand();

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(MakeScanCommand());
  commands.push_back(MakeCountCommand());
  commands.push_back(MakePlanCommand());
  commands.push_back(MakeRunCommand());
  commands.push_back(MakeInspectCommand());
  commands.push_back(MakeCheckCommand());
  commands.push_back(MakeExplainCommand());
  commands.push_back(MakeChangesCommand());
  commands.push_back(MakeTablesCommand());
  commands.push_back(MakeSqlCommand());
  commands.push_back(MakeServeCommand());
  return commands;
}

}  // namespace calve::cli
