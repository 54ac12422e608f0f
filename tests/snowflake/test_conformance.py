"""The suite that every adapter passes, on Snowflake's emulator."""

from decimal import Decimal

import pytest

from rpc_server.testing.conformance import Conformance, adapter_for


class TestSnowflake(Conformance):
    numbers = "select row_number() over (order by 1) as n from table(generator(rowcount => {count}))"
    endless = "select count(*) from table(generator(rowcount => 1000000000000)) where random() = 0"
    zoned = "'2024-01-02 03:04:05.5+05:30'::timestamp_tz"
    values = (
        *Conformance.values,
        ("'2024-01-02 03:04:05.123456'::timestamp_ntz", "2024-01-02T03:04:05.123456"),
        ("'01:02:03'::time", "01:02:03"),
        ("to_binary('6869', 'hex')", "aGk="),
        ("""parse_json('{"n": [1, null, "a"]}')""", {"n": [1, None, "a"]}),
        ("parse_json('[1.5]')", [Decimal("1.5")]),
        (r"'it\'s; \\'", "it's; \\"),
    )

    @pytest.fixture
    def adapter(self, snowflake, tmp_path):
        with adapter_for(snowflake.output(), tmp_path) as adapter:
            yield adapter
