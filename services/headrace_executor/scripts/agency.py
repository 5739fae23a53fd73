"""The cloud credentials that a workflow's jobs act with, as scripts and Spark take them."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

from headrace.definitions.kinds.file import S3
from headrace_executor.errors import JobError
from headrace_executor.runtime.connection_urls import login, parts_of
from headrace_executor.runtime.context import Context

S3A = "org.apache.hadoop.fs.s3a"


@dataclass(frozen=True, slots=True)
class Agency:
    key: str
    secret: str
    token: str | None
    endpoint: str | None
    region: str | None

    def environment(self) -> dict[str, str]:
        """What the AWS command and libraries read."""
        variables = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": self.token,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": self.region,
            "AWS_DEFAULT_REGION": self.region,
        }
        return {name: value for name, value in variables.items() if value}

    def hadoop_conf(self) -> dict[str, str]:
        """The provider is named, or S3A could fall back on the machine's own role."""
        provider = "Temporary" if self.token else "Simple"
        conf = {
            "fs.s3a.access.key": self.key,
            "fs.s3a.secret.key": self.secret,
            "fs.s3a.session.token": self.token,
            "fs.s3a.aws.credentials.provider": f"{S3A}.{provider}AWSCredentialsProvider",
            "fs.s3a.endpoint": self.endpoint,
            "fs.s3a.endpoint.region": self.region,
            "fs.s3a.path.style.access": self.endpoint and "true",
        }
        return {key: value for key, value in conf.items() if value}


def agency_of(context: Context) -> Agency | None:
    if context.work.agency is None:
        return None
    connection = context.connection(context.work.agency)
    key, secret = (part.strip() for part in login(connection))
    context.masker.add([secret])
    if not (connection.url.strip().startswith(S3) and key and secret):
        raise JobError(
            f'the agency "{connection.name}" must be an s3:// connection, '
            "with an access key as user and its secret as password"
        )
    options = dict(parse_qsl(parts_of(connection.url)["query"])) | connection.options
    return Agency(key, secret, connection.token, options.get("endpoint"), options.get("region"))
