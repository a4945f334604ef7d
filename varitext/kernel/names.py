"""The gazetteer of a corpus that one process holds, or that comes in parts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.tables.whole import Whole
from varitext.text.gazetteer import Gazetteer

if TYPE_CHECKING:  # The readers are slow to import.
    from varitext.tables.entity_names import Found


class Names:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listed: pa.Table | None = None

    def listed(self) -> pa.Table:
        """Those of `gazetteer=`. They are read once, and travel with a pickle."""
        from varitext.tables.entity_names import read_gazetteer

        if self._listed is None:
            self._listed = read_gazetteer(self._settings.gazetteer)
        return self._listed

    def gazetteer(self, found: "Found", notes: list[str] | None = None) -> Gazetteer:
        from varitext.tables.entity_names import gazetteer_table

        return Gazetteer.of(gazetteer_table(found, self.listed(), [] if notes is None else notes))

    def of(self, tables: Iterable[pa.Table], whole: Whole, notes: list[str] | None, where: str) -> Gazetteer:
        from varitext.tables.entity_names import Found, find_names, merge

        found = Found()
        for table in tables:
            found = merge([found, find_names(table, whole.columns, self._settings, whole.held_out, where)])
        return self.gazetteer(found, notes)
