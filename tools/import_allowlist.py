"""An import-linter contract that lists what a package may import, not what it may not."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class AllowlistContract(Contract):
    package = fields.StringField()
    allowed = fields.SetField(subfield=fields.StringField())

    def check(self, graph, verbose):
        allowed = {self.package, *self.allowed, *sys.stdlib_module_names}
        refused = sorted(
            f"{module} -> {imported}"
            for module in {self.package, *graph.find_descendants(self.package)}
            for imported in graph.find_modules_directly_imported_by(module)
            if imported.partition(".")[0] not in allowed
        )
        return ContractCheck(kept=not refused, metadata={"refused": refused})

    def render_broken_contract(self, check):
        for line in check.metadata["refused"]:
            output.print_error(line)
