"""A Spark Connect session, over gRPC itself: Spark's own client blocks, and sends again."""

import asyncio
import uuid
import warnings
from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import aclosing
from typing import Any

import grpc
import pyarrow

from headrace.broker.containers import Access, Registration

with warnings.catch_warnings(action="ignore"):  # of versions of pandas, which is not used here
    from pyspark.sql.connect import proto
    from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
    from pyspark.sql.types import StructType

from headrace_executor.spark.driver.sql import cells

RpcError = grpc.aio.AioRpcError
OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.enable_retries": 0,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.max_receive_message_length": 128 << 20,
    "grpc.max_metadata_size": 1 << 20,
    # How long a handshake may take. A busy server that is taken for dead is not asked again.
    "grpc.min_reconnect_backoff_ms": 90_000,
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 60_000,
    "grpc.http2.max_pings_without_data": 0,
}
REATTACHABLE = proto.ExecutePlanRequest.RequestOption(
    reattach_options=proto.ReattachOptions(reattachable=True)
)


def channel_to(access: Access) -> grpc.aio.Channel:
    assert access.address is not None
    host, port = access.address.host, access.address.port
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return grpc.aio.insecure_channel(target, list(OPTIONS.items()))


class ConnectSession:
    """Spark closes a stream every few seconds, and ends an execution that is not taken up again."""

    def __init__(self, channel: grpc.aio.Channel, token: str, name: str) -> None:
        self._stub: Any = proto.SparkConnectServiceStub(channel)
        self._metadata = (("authorization", f"Bearer {token}"),)
        self._own: dict[str, Any] = {
            "session_id": str(uuid.uuid5(uuid.NAMESPACE_URL, name)),
            "user_context": proto.UserContext(user_id="headrace"),
        }

    async def open(self, conf: Mapping[str, str]) -> None:
        pairs = [proto.KeyValue(key=key, value=value) for key, value in conf.items()]
        setting = proto.ConfigRequest.Operation(set=proto.ConfigRequest.Set(pairs=pairs))
        await self._ask("Config", proto.ConfigRequest(**self._own, operation=setting))

    async def register(self, function: Registration) -> None:
        if function.statement:
            await self.start(function.statement)
            return
        java = proto.JavaUDF(class_name=function.class_name)
        if function.returns:
            java.output_type.unparsed.data_type_string = function.returns
        udf = proto.CommonInlineUserDefinedFunction(function_name=function.name, java_udf=java)
        await self._command(proto.Command(register_function=udf))

    async def start(self, sql: str) -> proto.Relation:
        """Runs a command and gives its rows. A query is only planned."""
        command = proto.Command(sql_command=proto.SqlCommand(input=planned(sql)))
        results = (each.sql_command_result for each in await self._command(command))
        relation: proto.Relation = next(r.relation for r in results if r.HasField("relation"))
        return relation

    async def schema(self, relation: proto.Relation) -> StructType:
        asked = proto.AnalyzePlanRequest.Schema(plan=proto.Plan(root=relation))
        answer = await self._ask("AnalyzePlan", proto.AnalyzePlanRequest(**self._own, schema=asked))
        schema = proto_schema_to_pyspark_data_type(answer.schema.schema)
        assert isinstance(schema, StructType)
        return schema

    async def discard(self, relation: proto.Relation, schema: StructType) -> None:
        """Computes a query's rows, for the sake of its errors."""
        append = proto.WriteOperation.SAVE_MODE_APPEND
        write = proto.WriteOperation(input=renamed(relation, schema), source="noop", mode=append)
        await self._command(proto.Command(write_operation=write))

    async def rows(
        self, relation: proto.Relation, schema: StructType, most: int
    ) -> AsyncGenerator[list[str], None]:
        as_json = proto.Expression.ExpressionString(expression=cells.row_as_json(schema))
        project = proto.Project(
            input=renamed(relation, schema),
            expressions=[proto.Expression(expression_string=as_json)],
        )
        limit = proto.Limit(input=proto.Relation(project=project), limit=most)
        async with aclosing(self._execute(proto.Plan(root=proto.Relation(limit=limit)))) as answers:
            async for answer in answers:
                for batch in batches_in(answer):
                    for start in range(0, len(batch), 1000):
                        yield batch.column(0).slice(start, 1000).to_pylist()
                        await asyncio.sleep(0)

    async def interrupt(self) -> None:
        everything = proto.InterruptRequest.INTERRUPT_TYPE_ALL
        request = proto.InterruptRequest(**self._own, interrupt_type=everything)
        await self._ask("Interrupt", request)

    async def release(self) -> None:
        await self._ask("ReleaseSession", proto.ReleaseSessionRequest(**self._own))

    async def _ask(self, method: str, request: object) -> Any:
        return await getattr(self._stub, method)(request, metadata=self._metadata)

    async def _command(self, command: proto.Command) -> list[Any]:
        answers = self._execute(proto.Plan(command=command))
        return [each async for each in answers if not each.HasField("execution_progress")]

    async def _execute(self, plan: proto.Plan) -> AsyncGenerator[Any, None]:
        own = self._own | {"operation_id": str(uuid.uuid4())}
        request = proto.ExecutePlanRequest(**own, plan=plan, request_options=[REATTACHABLE])
        call = self._stub.ExecutePlan(request, metadata=self._metadata)
        last, complete = None, False
        try:
            while True:
                async for answer in call:
                    last, complete = (
                        answer.response_id,
                        complete or answer.HasField("result_complete"),
                    )
                    yield answer
                if complete:
                    return
                again = proto.ReattachExecuteRequest(**own, last_response_id=last)
                call = self._stub.ReattachExecute(again, metadata=self._metadata)
        finally:
            call.cancel()


def planned(sql: str) -> proto.Relation:
    return proto.Relation(sql=proto.SQL(query=sql))


def renamed(relation: proto.Relation, schema: StructType) -> proto.Relation:
    return proto.Relation(to_df=proto.ToDF(input=relation, column_names=cells.places(schema)))


def batches_in(answer: Any) -> Iterable[Any]:
    data = answer.arrow_batch.data
    return pyarrow.ipc.open_stream(data) if data else ()
