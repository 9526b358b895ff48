#include <array>
#include <string>
#include <vector>

#include "base/status.h"
#include "calve/runtime.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/supervisor.h"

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
/// `commands` need not be filled until it runs.
std::unique_ptr<Command> MakeCompletionsCommand(const std::vector<Description>& commands);

namespace {

Status Execute(Supervisor& supervisor, Command& command, const Description& description,
               const std::vector<std::string>& words) {
  const auto request = ParseArguments(description, words);
  if (request.ok() && *request == Request::kHelp) return supervisor.Print(CommandHelp(description));
  if (const Status status = request.ok() ? command.Check() : request.status(); !status.ok()) {
    return Misuse(
        Status::Invalid(status.message(), "\nSee 'calve ", description.name, " --help'."));
  }
  command.SetUpRuntime(supervisor);
  return command.Run(supervisor);
}

Status Run(Supervisor& supervisor, std::vector<std::string> words) {
  ARROW_RETURN_NOT_OK(supervisor.Start());
  std::vector<Description> descriptions;
  // In the order of the help.
  const std::array commands = {
      MakeScanCommand(),    MakeCountCommand(),   MakePlanCommand(),
      MakeRunCommand(),     MakeInspectCommand(), MakeCheckCommand(),
      MakeExplainCommand(), MakeChangesCommand(), MakeTablesCommand(),
      MakeSqlCommand(),     MakeServeCommand(),   MakeCompletionsCommand(descriptions)};
  descriptions.reserve(commands.size());
  for (const auto& command : commands) descriptions.push_back(command->Describe());
  if (words.empty()) {
    supervisor.progress().Print(ProgramHelp(descriptions) + '\n');
    return Misuse(Status::Invalid("a command is required"));
  }
  if (words[0] == "--version") return supervisor.Print(std::string("calve ") + Version() + '\n');
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    if (words.size() == 1) return supervisor.Print(ProgramHelp(descriptions));
    words = {words[1], "--help"};
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < commands.size(); ++i) {
    if (descriptions[i].name == words[0]) {
      return Execute(supervisor, *commands[i], descriptions[i], {words.begin() + 1, words.end()});
    }
    names.push_back(descriptions[i].name);
  }
  const std::string problem =
      words[0].starts_with('-')
          ? "the command comes first, then its options"
          : "there is no command '" + words[0] + "'" + Suggestion(words[0], names);
  return Misuse(Status::Invalid(problem, "\nSee 'calve --help'."));
}

}  // namespace
}  // namespace calve::cli

int main(int argc, char** argv) {
  calve::cli::Supervisor supervisor;
  supervisor.Exit(
      calve::Guarded([&] { return calve::cli::Run(supervisor, {argv + 1, argv + argc}); }));
}
