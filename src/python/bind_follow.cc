#include <chrono>

#include "calve/follow.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

// Ctrl-C may leave it running, so it must own all that it uses.
template <typename Work>
void AwaitStatus(Work work) {
  Await([work = std::move(work)](const std::stop_token&) { return work(); });
}

}  // namespace

void BindFollow(nb::module_& module) {
  nb::class_<Step>(module, "Step")
      .def_prop_ro("number", &Step::number)
      .def_prop_ro("is_repeat", &Step::is_repeat)
      .def("changes", [](const Step& step) { return Hold(step.changes()); })
      .def("commit", [](const Step& step) { AwaitStatus([=] { return step.Commit(); }); });

  nb::class_<Follower>(module, "Follower")
      .def_static(
          "open",
          [](const Table& table, const ChangesOptions& changes, const std::string& checkpoint,
             std::optional<int64_t> interval_ms) {
            FollowOptions options{changes, checkpoint, std::nullopt};
            if (interval_ms) options.interval = std::chrono::milliseconds(*interval_ms);
            return Hold(Interruptibly([=] { return Follower::Open(table, options); }));
          },
          nb::arg("table"), nb::arg("changes"), nb::arg("checkpoint"),
          nb::arg("interval_ms").none())
      .def("next",
           [](const Follower& follower) {
             const std::optional<Step> step =
                 Interruptibly([=](const std::stop_token& stop) { return follower.Next(stop); });
             return step ? Hold(*step) : nullptr;
           })
      .def("retry", [](const Follower& follower) { AwaitStatus([=] { return follower.Retry(); }); })
      .def("move_to", &Follower::MoveTo, nb::call_guard<WithoutGil>())
      .def("close", &Follower::Close, nb::call_guard<WithoutGil>());
}

}  // namespace calve::python
