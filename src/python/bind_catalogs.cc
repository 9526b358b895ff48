#include "calve/catalog.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

// The names, and the notices given on the way.
nb::tuple AllTablesNoting(const Catalog& catalog, const Namespace& levels) {
  const auto notices = std::make_shared<std::vector<std::string>>();
  const auto note = [notices](const std::string& notice) { notices->push_back(notice); };
  const std::vector<std::string> names =
      Interruptibly([=] { return catalog.AllTables(levels, note); });
  nb::list texts;
  for (const std::string& notice : *notices) texts.append(ToText(notice));
  return nb::make_tuple(names, texts);
}

}  // namespace

void BindCatalogs(nb::module_& module) {
  nb::class_<Catalog>(module, "Catalog")
      .def_static("open",
                  [](const Runtime& runtime, const StorageOptions& options) {
                    return Hold(Interruptibly([=] { return Catalog::Open(runtime, options); }));
                  })
      .def_static("split_name",
                  [](const std::string& name) { return ValueOrThrow(Catalog::SplitName(name)); })
      .def_static("join_name", &Catalog::JoinName)
      .def_prop_ro("name", &Catalog::name)
      .def("namespaces",
           [](const Catalog& catalog, const Namespace& parent) {
             return Interruptibly([=] { return catalog.Namespaces(parent); });
           })
      .def("tables",
           [](const Catalog& catalog, const Namespace& levels) {
             return Interruptibly([=] { return catalog.Tables(levels); });
           })
      .def("all_tables", &AllTablesNoting)
      .def("open_table", [](const Catalog& catalog, const std::string& name) {
        return Hold(Interruptibly([=] { return catalog.OpenTable(name); }));
      });
}

}  // namespace calve::python
