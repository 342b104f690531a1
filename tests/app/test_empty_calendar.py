import io

from dateutil.tz import tzical


def test_a_calendar_with_nothing_to_fire_still_has_a_component(site):
    site.write("by-hand", command="true", manual=True)
    printed = site.ontick("schedule", "list", "--ics").stdout
    assert "BEGIN:VEVENT" not in printed
    assert tzical(io.StringIO(printed)).keys() == ["UTC"]
