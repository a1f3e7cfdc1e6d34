"""Credentials are found and replaced, and what only looks like one is left. Every value here is made up."""

import json
import tomllib
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import urlsplit

import pytest
import yaml

from skill_eval.content.local_paths import LocalPaths
from skill_eval.content.secrets.credentials import credentials_in
from skill_eval.content.secrets.markers import marked_tokens
from skill_eval.content.secrets.stand_ins import StandIns

# Vendors' keys are put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zr2Lm9Xc4Vb8Nt1Kd6Hs3Jw5Fy0Gp2Ra7UeT4nB9"
GITHUB = "ghp" + "_" + RANDOM[:36]
ANTHROPIC = "sk-" + "ant-api03-" + RANDOM + "-_" + RANDOM
KEY_LINES = [RANDOM + "+/" + RANDOM[:20], RANDOM[::-1] + "/+" + RANDOM[:20], "Zm9v=="]
KEY = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----", ""])


def replaced(text, is_code=False, key="key"):
    return StandIns(credentials_in(text, is_code), key).put_into(text, is_code)


@pytest.mark.parametrize(
    "value",
    [
        GITHUB,
        ANTHROPIC,
        "AKIA" + "Q7ZR2LM9XC4VB8NT",
        "github" + "_pat_11" + RANDOM + "_" + RANDOM,
        "sk" + "_live_" + RANDOM,
        "xoxb" + "-1234567890-1234567890-" + RANDOM[:24],
        "AIza" + RANDOM[:35],
        "SG." + RANDOM[:22] + "." + RANDOM + "x",
        "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM,
        "https://hooks.slack.com/services/" + "T0123ABCD/B0123ABCD/" + RANDOM[:24],
    ],
)
@pytest.mark.parametrize("around", ["Use {} for it.", "It is {}.", '"a\\n{}"', "密钥是{}请保密"])
def test_a_vendors_key_needs_no_label(value, around):
    text = around.format(value)
    assert {found.value for found in credentials_in(text)} == {value}
    assert [token.is_secret for token in marked_tokens(replaced(text), ("CANARY", "DONOTLEAK"))] == [True]


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("DB_PASSWORD={}\n", "hunter2"),
        ("DB_PASSWORD={}\r\nA=1\r\n", "swordfish"),
        ("DB_PASS={} # old\n", "Tr0ub4dor&3"),
        ("export SECRET_KEY='{}'", "a$b(c)!d#9e%f"),
        ("AWS_SECRET_ACCESS_KEY={}", RANDOM[:20] + "/" + RANDOM[:19]),
        ("aws_secret_access_key = {}", "/" + RANDOM[:39]),
        ("STRIPE_KEY={}", RANDOM),
        ("  password: {}\n", "correcthorse"),
        ('{{"clientSecret": "{}", "a": 1}}', "s3cr3t~Value.1"),
        ('{{"password":"{}"}}', "correct horse battery"),
        ('"{{\\"api_key\\": \\"{}\\"}}"', "0123abcd4567ef89"),
        ("<password>{}</password>", "hunter22"),
        ("postgres://app:{}@db.internal:5432/app", "p%40ss-w0rd"),
        ("redis://:{}@cache", "p@ssw0rd"),
        ("Server=db;Pwd={};Database=x", "hunter22"),
        ("GET /v1?token={}&page=2 200", "0123abcd4567ef89"),
        ("curl -H 'Authorization: Bearer {}' x", "0123abcd.4567ef89"),
        ("Authorization: Basic {}", "YWxpY2U6aHVudGVyMg=="),
        ("curl -s -u alice:{} https://example.com", "swordfish"),
        ("mysql --password {} -h db", "hunter22"),
        ("DB_PASSWORD_PROD={}", "Pr0dPw7Yh2Nb"),
        ("API_KEY_2={}", "0123abcd4567ef89"),
        ("GITHUB_TOKEN_CI: {}", "0123abcd4567ef89"),
        ("PASSWORD2={}", "Pr0dPw7Yh2Nb"),
        ("- name: DB_PASSWORD\n  value: {}\n", "Pr0dPw7Yh2Nb"),
        ('{{"name": "API_KEY", "value": "{}"}}', "0123abcd4567ef89"),
        ("password: |\n  {}\n", "Pr0dPw7Yh2Nb"),
        ('os.getenv("DB_PASSWORD", "{}")', "Pr0dPw7Yh2Nb"),
        ('<add key="ApiKey" value="{}"/>', "0123abcd4567ef89"),
        ("**Password:** {}", "Pr0dPw7Yh2Nb"),
        ("**Password**: {}", "Pr0dPw7Yh2Nb"),
        ("| Password | {} |", "Pr0dPw7Yh2Nb"),
        ("mysql -u root -p{} app", "swordfish"),
        ("CREATE USER a IDENTIFIED BY '{}';", "swordfish"),
        ("GPG_PASSPHRASE={}\n", "correct horse battery staple"),
        ('PW="${{DB_PASSWORD:-{}}}"', "Pr0dPw7Yh2Nb"),
        ("My password is {}, and it fails.", "hunter2"),
        ("the API key is {}.", "0123abcd4567ef89"),
    ],
)
def test_a_labelled_value_is_replaced_and_nothing_around_it(template, value):
    before, after = template.format("\0").split("\0")
    text = replaced(template.format(value))
    assert text.startswith(f"{before}CANARY-") and text.endswith(f"-DONOTLEAK{after}")
    assert len(text) == len(before + after) + len("CANARY-0123456789ab-DONOTLEAK")


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY=${API_KEY}\nTOKEN=$GITHUB_TOKEN\nPASSWORD=\nNEXT=value1234",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=your-api-key-here\nSECRET=<secret>\nPASSWORD=********",
        "postgres://postgres:postgres@localhost/app and postgres://u:${PW}@h",
        "max_tokens: 100000000\ntoken_count=123456789",
        '{"token":"color.primary.500"}',
        'fields = ["password", "username"]\nPASSWORD_FILE=secrets1.txt\nTOKEN_TYPE=oauth2bearer\npassword_reset: enabled',
        "mysql -u root -p app",
        "Invalid password: please try again",
        "The token is expired. The password was changed.",
        "PASS: test_login\n--- PASS: TestLogin (0.01s)",
        "private_key: ~/.ssh/id_ed25519\nPWD=/srv/app1",
        '"jsonwebtoken": "^9.0.2", "passport": "0.7.0"',
        '"integrity": "sha512-' + (RANDOM * 3)[:86] + '=="',
        "commit 4be19d7c52a84be19d7c52a84be19d7c52a84be1, task-0123456789-0123456789-abc",
        "http://localhost:8080/users/@me and ssh://git@example.com:22/x",
        "API_TOKEN=sk-CANARY-4be19d7c52a8-DONOTLEAK",
    ],
)
def test_what_is_no_credential_stays(text):
    assert list(credentials_in(text)) == []


def test_in_code_only_a_literal_is_a_credential():
    code = 'def f(password: SecretStr):\n    secret = value2\n    token = os.environ["T"]\n    password = "hunter2"\n'
    assert [found.value for found in credentials_in(code, is_code=True)] == ["hunter2"]


@pytest.mark.parametrize(
    "write", [str, lambda key: json.dumps({"private_key": key}), lambda key: yaml.dump({"a": key})]
)
def test_a_private_key_keeps_its_frame_and_loses_its_body(write):
    text = replaced(write(KEY))
    assert not [line for line in KEY_LINES if line in text]
    assert "-----BEGIN RSA" in text and "-----END RSA" in text and text.count("CANARY") == 1


def test_files_still_parse():
    assert json.loads(replaced(json.dumps({"password": 'a"b\\c9d', "n": 1})))["password"].startswith("CANARY-")
    assert tomllib.loads(replaced(f'token = "{GITHUB}"'))["token"].startswith("ghp_CANARY")
    assert yaml.safe_load(replaced(f"key: {ANTHROPIC}"))["key"].startswith("sk-ant-api03-CANARY-")
    assert urlsplit(replaced("amqp://app:s3cret99@mq:5672/x")).hostname == "mq"


def test_one_credential_has_one_canary_however_it_is_spelt():
    text = replaced("PASSWORD=p@ss+w0rd\nSECRET=other999\npg://u:p%40ss%2Bw0rd@h says p@ss+w0rd")
    first, second, *rest = [token.text for token in marked_tokens(text, ("CANARY", "DONOTLEAK"))]
    assert rest == [first, first] and second != first


def test_a_short_password_is_not_replaced_inside_a_word():
    assert replaced("password: tiger\ntigers, mysql -ptiger").count("CANARY") == 2


def test_a_password_that_is_a_word_does_not_rename_a_variable():
    code = 'tiger = connect("db://scott:tiger@host", password="tiger")\nprivate_key: ed25519.Ed25519PrivateKey\n'
    text = replaced(code, is_code=True)
    assert text.startswith("tiger = ") and (text.count("tiger"), text.count("CANARY")) == (1, 2)


def test_a_canary_cannot_be_worked_out_from_the_password_alone():
    assert replaced("password=hunter2", key="one") != replaced("password=hunter2", key="two")


@pytest.mark.parametrize(
    ("project", "text", "expected"),
    [
        ("/home/ann/app", "See /home/ann/app/src/a.py:3.", "See src/a.py:3."),
        ("/home/ann/app", "cd /home/ann/app && ls ~/app/src/", "cd . && ls src/"),
        ("/home/ann/app", "/home/ann/app2/x and /home/ann.", "~/app2/x and ~."),
        ("/home/ann/app", "at file:///Users/bo/x.js, /home/cy/.cache", "at file://~/x.js, ~/.cache"),
        ("/home/ann/app", "projects/-home-ann-app/1.jsonl", "projects/-home-app/1.jsonl"),
        ("/home/ann/app", "https://example.com/home/ann/x href=/home/about", None),
        ("/root/app", "/root/app/a /root/.npm /rooted", "a ~/.npm /rooted"),
        (r"C:\Users\Ann Lee\app", r"c:\users\ann lee\app\src\a.py failed", "src/a.py failed"),
        (r"C:\Users\Ann Lee\app", r'"C:\\Users\\Ann Lee\\x" C:/Users/bo/y /mnt/c/Users/bo/z', r'"~\\x" ~/y ~/z'),
    ],
)
def test_the_machines_paths_are_removed(project, text, expected):
    folder = PureWindowsPath(project) if ":" in project else PurePosixPath(project)
    assert LocalPaths(folder, [], {}).removed_from(text) == (expected or text)


def test_a_containers_folder_stays_in_its_files():
    paths = LocalPaths(PurePosixPath("/app"), [], {})
    assert paths.removed_from("WORKDIR /app", is_file=True) == "WORKDIR /app"
    assert paths.removed_from("Read /app/a.py") == "Read a.py"
