"""Secrets as people spell them, and innocent lines that look like them. All are invented and model-labelled.

In a secret's line, `§` stands for the secret. Tokens are put together here, so that no scanner takes this for a leak.
"""

BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1Fb5Gc0JaUe2T"
HEX = "9f3c1a7be2d04c68" + "b5a1e7d3f09c2b64"
BEGIN = "-----BEGIN "


def lines(table):
    """One case on each line, in which `⏎` is a line end."""
    return [line.replace("⏎", "\n") for line in table.strip("\n").split("\n")]


# These hold for a random value, and for one that a person chose.
PASSWORD_LINES = lines(r"""
DB_PASSWORD=§
export PGPASSWORD='§'
MYSQL_PWD=§ mysql shop
DB_PASS: §
ENV DB_PASSWORD §
$env:DB_PASSWORD = "§"
DB_PASSWORD=${DB_PASSWORD:-§}
  password: §
  - name: DB_PASSWORD⏎    value: §
     7→  - name: DB_PASSWORD⏎     8→    value: "§"
password: |⏎  §⏎user: app
{"name": "DB_PASSWORD", "value": "§"}
{"user":"app","password":"§"}
"{\"password\": \"§\"}"
"USER=app\nPASSWORD=§\nHOST=db"
password = §
spring.datasource.password=§
<password>§</password>
<add key="Password" value="§" />
<property name="db.password">§</property>
password := "§"
'password' => '§',
const dbPassword: string = `§`;
char password[] = "§";
#define WIFI_PASSWORD "§"
source.setPassword("§");
os.getenv("DB_PASSWORD", "§")
process.env.DB_PASSWORD || '§'
connect(user="app", passwd="§")
auth: { user: 'app', pass: '§' }
mysql --password §
mysql -u root -p§ shop
["--password", "§"]
sshpass -p '§' ssh db
docker login -u bob -p § registry.example
redis-cli -h cache -a § ping
curl -s -u admin:§ https://x.example
openssl rsa -passin pass:§
CREATE USER app IDENTIFIED BY '§';
ALTER ROLE app WITH PASSWORD '§';
postgres://app:§@db/shop
redis://:§@cache:6379
mysql://root:Pas@§@db/x
postgres://app:ab/§@db/x
app:§@tcp(db:3306)/shop
Server=db;Uid=sa;Pwd=§;Encrypt=true
jdbc:mysql://db/x?user=app&password=§&ssl=true
host=db user=app password=§ dbname=shop
machine api.example.com⏎  login bob⏎  password §
db.example.com:5432:shop:app:§
the password is §
**Password:** §
apiVersion: v1⏎data:⏎  database: §⏎kind: Secret
""")
RANDOM_LINES = lines(r"""
os.environ["OPENAI_API_KEY"] = "§"
api_key: str = "§"
aws_secret_access_key     = §
aws configure set aws_secret_access_key §
OPENAI_KEY=§
API_KEY_STAGING=§
SECRET_KEY = 'django-(a$b)§'
DB_PASSWORD=ab?§
AccountKey=§==
token: §
//registry.example/:_authToken=§
"auth": "§"
client-key-data: §
Authorization: Bearer §
Authorization: Basic §
curl -H "X-Api-Key: §"
Cookie: theme=dark; session=§
https://x.example/?key=§&q=1
https://x.example/f?sv=1&sig=§
https://§@git.example/r.git
https://hooks.slack.com/services/T01/B01/§
https://discord.com/api/webhooks/1234/§
STRIPE_WEBHOOK_SECRET="§"
      - GRAFANA_TOKEN=§
+AZURE_CLIENT_SECRET=§
.env:4:MAILGUN_KEY=§
helm install x --set auth.rootPassword=§
vault login §
terraform apply -var="api_token=§"
npm config set //r.example/:_authToken §
wget --header="apikey: §" x
heroku config:set SESSION_SECRET=§
val apiKey: String = "§"
static let token = "§"
:secret_key_base => "§"
$config['encryption_key'] = '§';
.header("x-api-key", "§")
[default]⏎aws_session_token=§
oauth_token: §
{'Token': '§'}
<meta name="api-token" content="§">
<server password='§'/>
wss://x.example/socket?token=§
amqps://guest:§@mq/vhost
SharedAccessKey=§;EntityPath=q
Proxy-Authorization: Basic §
Your new token:⏎§
algoliaAdminKey: '§'
x-functions-key: §
--api-key=§
webhookSecret = `§`
set "API_TOKEN=§"
setx OPENAI_API_KEY "§"
ARG NPM_TOKEN=§
set -x GITHUB_TOKEN §
docker run -e "SECRET_KEY_BASE=§" app
kubectl create secret generic db --from-literal=password=§
gh secret set DEPLOY_KEY --body "§"
java -Djavax.net.ssl.keyStorePassword=§ -jar a.jar
keytool -list -storepass § -keystore a.jks
PRIVATE-TOKEN: §
Ocp-Apim-Subscription-Key: §
req.Header.Set("X-Auth-Token", "§")
headers = {'Authorization': 'Token §'}
Set-Cookie: sid=§; HttpOnly
curl -b "session=§" https://x.example
let api_key: &'static str = "§";
private static final String CLIENT_SECRET =⏎    "§";
define('AUTH_KEY', '§');
ENV['SECRET_TOKEN'] ||= '§'
client = OpenAI(api_key="§")
jwt.sign(payload, "§")
{"value": "§", "name": "API_KEY"}
<key>APIKey</key>⏎<string>§</string>
<wsse:Password Type="PasswordText">§</wsse:Password>
<apiKey>⏎  §⏎</apiKey>
api_key: >-⏎    §
api_key:⏎  §
variable "db_password" {⏎  type    = string⏎  default = "§"⏎}
client_secret=§&grant_type=client_credentials
https://x.example/cb#access_token=§&state=1
mongodb+srv://u:§@c0.example.net/?w=1
Here is my API key: §
my token is §
echo "§" | docker login -u bob --password-stdin
| API key | § |
"{\\\"token\\\":\\\"§\\\"}"
API_KEYS=["§"]
DD_API_KEY=§
SENTRY_DSN=https://§@o1.ingest.example/2
twilio_auth_token: §
https://api.example/data?q=x&appid=§
""")
KEY_LINES = [
    f"{BEGIN}RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----",
    f"{BEGIN}PRIVATE KEY-----\\n§\\n§",
    f"{BEGIN}PGP PRIVATE KEY BLOCK-----\nComment: Bob <bob@x.example>\n\n§\n=AbCd\n-----END PGP PRIVATE KEY BLOCK-----",
    f"     1→{BEGIN}EC PRIVATE KEY-----\n     2→§\n     3→§",
    f'"{BEGIN}PRIVATE KEY-----\\n" +\n  "§\\n" +\n  "§"',
    "§\n§\n-----END OPENSSH PRIVATE KEY-----",
]
PREFIXES = """
    sk-ant-api03- sk-proj- xai- ghp_ github_pat_ glpat- xoxb-12345- AIza sk_live_ whsec_ shpat_ lin_api_ hvs. hf_ npm_
    dop_v1_ dckr_pat_ ya29. SG. dp.pt. tark_ 123456789:AA eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0."""

# Each is a line and the secret in it.
SECRETS = [
    *((line, secret) for line in PASSWORD_LINES for secret in (BODY, "Tr0ub4dor!x")),
    *((line, secret) for line in RANDOM_LINES for secret in (BODY, HEX)),
    *((line, BODY) for line in KEY_LINES),
    *((f"{prefix}§", BODY) for prefix in PREFIXES.split()),
    ("Password:  §", "x7!Kq2@z"),
    ("AKIA§", "Q7ZL2XV4RT5KP3WN"),
    ('password = "§"', "hunter2"),
    ('passphrase = "§"', "correct horse battery staple"),
    ("DB_PASSWORD: §", "correcthorse"),
    ("export API_KEY=§", "QwErTyUiOpAsDfGh"),
    ("postgres://bob:§@db/x", "pa$$w0rd"),
    ("DB_PASSWORD=§", "p@ss(w0rd)#1"),
    ('DB_PASSWORD="§"', "$uper$ecret9"),
    ("password: §", "Summer2024!"),
    ("ADMIN_PASSWORD=§", "John.Smith"),
    ("password = §", "my_s3cret_pw"),
    ('"password": "§"', "it is a l0ng phrase"),
    ("Server=x;Password=§;", "{a;b9Xq}"),
    ('wifi psk="§"', "blue-tiger-river"),
    ('echo "root:§" | chpasswd', "Wint3rmute"),
    ("smbclient -U bob%§ //h/s", "Wint3rmute"),
    ("unzip -P § a.zip", "Wint3rmute"),
    ("machine localhost login bob password §", "opensesame"),
    ("DB_PASSWORD=§", "pässwörd-Zwölf"),
    ('password: "§"', "Replace2Me#77"),
    ("ldapsearch -D cn=admin -w §", "Wint3rmute"),
    ('"pwd": "§"', "1q2w3e4r"),
    ("postgres://app:§@db/x", "12345/abXq"),
]

INNOCENT = lines(r"""
--- PASS: TestParseConfig (0.00s)
PASS: test_login_2fa
PRIMARY_KEY = "customer_id"
STORAGE_KEY = 'app.settings.v2'
API_KEY = config.api_key
API_KEY = os.environ["API_KEY"]
apiKey: process.env.OPENAI_API_KEY,
token = lexer.next_token2()
password = getpass()
connect(password=password, token=access_token)
self.password = password
password: hashedPassword,
max_tokens: 100000000
"input_tokens": 12345678
MAX_TOKEN=40960000
password: str | None
password: SecretStr
secret: Option<String>,
privateKey: Uint8Array;
password VARCHAR(255) NOT NULL
API_TOKEN=${TOKEN_FROM_VAULT_2}
DB_PASSWORD=$DB_PASSWORD
TOKEN=$(gh auth token)
password: ${{ secrets.DB_PASSWORD }}
password: "{{ vault_password }}"
API_KEY=your-api-key-here
API_KEY=<your key>
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
ANTHROPIC_API_KEY=sk-ant-...
password: "********"
"password": "Password is required"
ACCESS_TOKEN = "access_token"
API_KEY_HEADER = "X-Api-Key"
PASSWORD_FILE=/run/secrets/db
private_key: ~/.ssh/id_ed25519
PWD=/home/bob/project2
secretName: tls-cert-2024
token_url: https://x.example/oauth2/token
credentials: 'same-origin'
<input type="password" name="password" id="pw1">
type={shown ? "password" : "text"}
["password", "address1"]
"key": "368750cee35f31935640a34ad199e889fc60f1a8"
commit 368750cee35f31935640a34ad199e889fc60f1a8
"jsonwebtoken": "^9.0.2"
the task-management-dashboard-component
pip install sk-learn-compatible-estimators
see https://example.com:8080/a@b
http://localhost:5173/@vite/client
postgres://user:password@localhost/db
postgres://app:${DB_PASSWORD}@db/shop
Authorization: Bearer $TOKEN
Bearer authentication-scheme
Cookie: theme=dark; lang=en
docker login --password-stdin
docker run -u 1000:1000 image
mysql -u root -p shop
the password is incorrect
Reset the password: click the link
if line == "-----BEGIN PRIVATE KEY-----": return True
npm_config_registry_override_for_tests
password: [masked]
  DB_PASSWORD=⏎  SOME_OTHER_LONG_SETTING=on
=== RUN   TestPassword/empty_1
FAIL: test_token_expiry (tests.AuthTests)
12 passed, 1 failed
Pass rate: 95.5%
if (password.length < 8) return;
token = tokens[i + 1]
let key = format!("{}:{}", a, b);
const secretKey = Buffer.from(raw, 'hex');
password: form.password.value,
api_key = args.api_key or default
secret = None
token: Token<'a>,
apiKey?: string;
SECRET_KEY = env("SECRET_KEY")
SECRET_KEY = get_random_secret_key()
password = var.db_password
DB_PASSWORD: !Ref DbPassword
PASSWORD=%DB_PASSWORD%
API_KEY=REPLACE_ME
token: <TOKEN>
"password": ""
FOREIGN_KEY = "orders_2024"
LOCAL_STORAGE_TOKEN_KEY = "auth_token"
ENV_API_KEY = "OPENAI_API_KEY"
AWS_ACCESS_KEY_ID=${AWS_ID}
kms_key_id = "1234abcd-12ab-34cd-56ef-1234567890ab"
s3_key = "uploads/2024/a1b2c3d4e5f6.png"
cache_read_input_tokens: 1048576
hotkey: "ctrl+shift+F12"
keywords: ["password", "auth0"]
password_reset_timeout = 259200
PasswordAuthentication no
auth_type: oauth2
Token expired at 2024-01-01T10:00:00Z
secret/db-credentials created
The API key is stored in 1Password
Password: at least 8 characters
image: vault@sha256:9f3c1a7be2d04c68b5a1e7d3f09c2b64
PUBLIC_KEY=Zq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1Fb5Gc0Ja
class="sk-fading-circle sk-circle12-child"
{file:!0,password:!0,image:!0}
validate("new_password1", "new_password2")
but --password suffers from that
private_key: PKCS7PrivateKeyTypes,
**All three checks pass:** `lint`
Header.Get("Authorization"))⏎internal/http_test.go:521:
PASS src/utils/base64.test.ts
ok 12 - pass: handles utf8
tests/test_auth.py::test_password_reset2 PASSED
auth.py:12:password = form.cleaned_data["password"]
src/token.ts:120:export function sign()
const token = await getToken();
const apiKey = options?.apiKey ?? defaultKey;
password = models.CharField(max_length=128)
password = password1
api_key=api_key
secret_key: Optional[str] = None
password: z.string().min(8),
Password string `json:"password"`
func Login(password string) error {
private_key = ec.generate_private_key(curve)
TOKEN_TYPE = "Bearer"
EOS_TOKEN = "<|endoftext|>"
CSRF_TOKEN = "csrfmiddlewaretoken"
SESSION_KEY = "_auth_user_id"
CACHE_KEY=user:1234:profile
"password": "Mot de passe"
"forgotPassword": "Forgot?"
"password": "Passwort"
"confirmPassword": "Confirm"
PASSWORD_MIN_LENGTH=12
password_hash = "$2b$12$KIXQJ4mZ0a9sT7uVw3xYzO"
tokenizer = "bert-base-uncased"
token: "punctuation.definition"
Total tokens: 1,234,567
secret: true
existingSecret: postgres-credentials
secretKeyRef:⏎  name: db⏎  key: password
id-token: write
key: ${{ runner.os }}-node-${{ hashFiles('a') }}
<li key="item-2024-01-15">
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1Fb5Gc0JaUe2T bob
"integrity": "sha512-Zq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1Fb5Gc0JaUe2T=="
nextPageToken: "CAoQAA9xK2mZ7pLq"
Idempotency-Key: 7c9e6679-7425-40de-944b-e07fc1f90ae7
Author: Bob2024 <bob@x.example>
git@github.com:acme/passport.git
ssh://git@host:2222/repo.git
https://x.example:443/users/bob@x.example
Enter password:
Password: required
--password PASSWORD   the password to use
--token-file /etc/token2
use the --password option instead
passwd: password updated successfully
password authentication failed for user "app2"
hash the password with bcrypt12 rounds
bypass=enabled123
compass: north-by-northwest
OLDPWD=/srv/app
export API_KEY=
GITHUB_TOKEN=ghp_your_token_here
"@aws-sdk/client-secrets-manager": "3.600.0"
"passport-jwt": "4.0.1"
"js-tokens": "^4.0.0"
password=%s
secret = base64.b64decode(raw)
.password:focus { color: red }
""")
