#include "calve/catalog.h"
#include "python/bindings.h"

namespace calve::python {

nb::tuple ListNoting(const ListTablesNoting& list) {
  const auto notices = std::make_shared<std::vector<std::string>>();
  const std::vector<std::string> names = Interruptibly([list, notices] {
    return list([notices](const std::string& notice) { notices->push_back(notice); });
  });
  nb::list texts;
  for (const std::string& notice : *notices) texts.append(ToText(notice));
  return nb::make_tuple(names, texts);
}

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
      .def("all_tables",
           [](const Catalog& catalog, const Namespace& levels) {
             return ListNoting(
                 [=](const auto& on_notice) { return catalog.AllTables(levels, on_notice); });
           })
      .def("open_table", [](const Catalog& catalog, const std::string& name) {
        return Hold(Interruptibly([=] { return catalog.OpenTable(name); }));
      });
}

}  // namespace calve::python
