"""The inbox: its open items, with the selected one's details below."""

from PySide6.QtGui import QHideEvent

from ontick_app.gui.backend import Latest
from ontick_app.gui.pages.inbox_detail import ItemDetail
from ontick_app.gui.pages.page import Page
from ontick_app.gui.shell import Shell
from ontick_app.gui.widgets.layout import column, split
from ontick_app.gui.widgets.table import Column, Table
from ontick_app.phrases import abbreviated, relative
from ontick_driver.usecases.inbox.items import ItemView, list_items


class InboxPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._query = Latest(self.backend, self)
        self._wanted: str | None = None
        self._may_pick = True
        columns: list[Column[ItemView]] = [
            Column("Schedule", lambda item: item.label, 24),
            Column("Kind", lambda item: item.kind, 20, is_status=True),
            Column("What", lambda item: abbreviated(item.summary)),
            Column("Since", lambda item: relative(item.opened_at, self.backend.clock()), 13),
        ]
        self.table = Table("Inbox", columns, lambda item: item.id, empty="Nothing needs your attention.")
        self.detail = ItemDetail(shell)
        self.setLayout(column(split(self.table, self.detail, (150, 520)), margin=16))
        self.table.chosen.connect(self._show_chosen)

    def refresh(self) -> None:
        self._query.ask(lambda space: list_items(space, with_capabilities=False, catch_up=False), self._present)

    def select(self, wanted: str | None) -> None:
        """By the item's id or its schedule's."""
        self._wanted = wanted
        self._may_pick = True
        self.refresh()

    def _show_chosen(self) -> None:
        self.detail.show_item(self.table.selected)

    def _present(self, items: list[ItemView]) -> None:
        before = self.table.selected
        was_answered = self.detail.is_answering
        self.table.present(items)
        item = self.table.selected
        # When an item closes, the next one is not selected: a click meant for the last could approve it.
        if wanted := next((it for it in items if self._wanted in (it.id, it.schedule_id)), None):
            self.table.select(wanted.id)
        elif items and item is None and self._may_pick:
            self.table.selectRow(0)
        elif before and item is None and before.new_sha and not was_answered:
            self.detail.say("That item has closed, or upstream has moved again. Select an item to review it.")
        elif item and item != before:
            self._show_chosen()
        self._wanted = None
        self._may_pick = self._may_pick and not items

    def hideEvent(self, event: QHideEvent) -> None:
        self._may_pick = True
