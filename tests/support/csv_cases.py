"""SQL values and the CSV field that each must give, from the `query` command and from the scratch tab alike."""

FIELDS = {
    "null": "",
    "''": '""',
    "'007'": "007",
    "-12345678901234567890.10": "-12345678901234567890.10",
    "0.00000001": "0.00000001",
    "'-5'": "-5",
    "'-inf'::double": "-Infinity",
    "-interval 1 day": "-P1D",
    "'=1+1'": "'=1+1",
    "'-1+1'": "'-1+1",
    "'+A1'": "'+A1",
    "'@home'": "'@home",
    "chr(9) || '=1'": '"\'\t=1"',
    "'a;=1'": '"a;=1"',
    "'é, \"b\"' || chr(10) || '],['": '"é, ""b""\n],["',
    "[1.10, null]": '"[1.10,null]"',
    "true": "true",
}
SQL = "select " + ", ".join(f'{value} as "={index}"' for index, value in enumerate(FIELDS))
LINES = [",".join(f"'={index}" for index in range(len(FIELDS))), ",".join(FIELDS.values())]
