"""The warehouse's end of the Thrift protocol that databricks-sql-connector speaks."""

import threading
import uuid
from dataclasses import dataclass, field

import pyarrow
from databricks.sql.thrift_api.TCLIService import TCLIService
from databricks.sql.thrift_api.TCLIService import ttypes as t
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer

from tests.support.databricks.metadata import RUNTIME_SETTING

_OK = t.TStatus(t.TStatusCode.SUCCESS_STATUS)
_STATE = t.TOperationState
_TYPE_IDS = {
    "bool": "BOOLEAN",
    "int8": "TINYINT",
    "int16": "SMALLINT",
    "int32": "INT",
    "int64": "BIGINT",
    "float": "FLOAT",
    "double": "DOUBLE",
    "decimal128": "DECIMAL",
    "date32": "DATE",
    "timestamp": "TIMESTAMP",
    "binary": "BINARY",
    "list": "ARRAY",
    "map": "MAP",
    "struct": "STRUCT",
    "null": "NULL",
    "duration": "INTERVAL_DAY_TIME",
}


@dataclass
class Operation:
    sql: str
    session: object
    state: int = _STATE.RUNNING_STATE
    error: str | None = None
    result: pyarrow.Table | None = None
    fetched: int = 0
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def cancelled(self):
        return self.state == _STATE.CANCELED_STATE

    def end(self, state, result=None, error=None):
        if not self.ended.is_set():
            self.state, self.result, self.error = state, result, error
            self.ended.set()

    def finish(self, result):
        self.end(_STATE.FINISHED_STATE, result)

    def cancel(self):
        self.end(_STATE.CANCELED_STATE)

    def fail(self, message):
        self.end(_STATE.ERROR_STATE, error=message)


class Service:
    """Thrift's handler. `bed.start(operation)` decides what becomes of each statement."""

    def __init__(self, bed):
        self.sessions = {}
        self.files = {}
        self._bed = bed
        self._operations = {}
        self._request = threading.local()

    def answer(self, http_path, body):
        self._request.path = http_path
        reply = TMemoryBuffer()
        TCLIService.Processor(self).process(TBinaryProtocol(TMemoryBuffer(body)), TBinaryProtocol(reply))
        return reply.getvalue()

    def OpenSession(self, request):
        handle, names = _handle(), request.initialNamespace
        settings = {**request.configuration, RUNTIME_SETTING: self._bed.runtime}
        self.sessions[handle.guid] = self._bed.warehouse.open(
            names.catalogName, names.schemaName or "default", http_path=self._request.path, settings=settings
        )
        version = t.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V8
        return t.TOpenSessionResp(_OK, version, t.TSessionHandle(handle), canUseMultipleCatalogs=True)

    def CloseSession(self, request):
        self.sessions.pop(request.sessionHandle.sessionId.guid, None)
        return t.TCloseSessionResp(_OK)

    def ExecuteStatement(self, request):
        if self._bed.cold_sessions:
            self._bed.cold_sessions -= 1
            problem = "requirement failed: Session handle: [1] has not been initialized or had already closed."
            return t.TExecuteStatementResp(t.TStatus(t.TStatusCode.ERROR_STATUS, errorMessage=problem))
        session = self.sessions.get(request.sessionHandle.sessionId.guid)
        if session is None:
            status = t.TStatus(t.TStatusCode.ERROR_STATUS, errorMessage="Invalid SessionHandle: it has expired.")
            return t.TExecuteStatementResp(status)
        handle = _handle()
        self._operations[handle.guid] = Operation(request.statement, session)
        self._bed.start(self._operations[handle.guid])
        return t.TExecuteStatementResp(_OK, t.TOperationHandle(handle, t.TOperationType.EXECUTE_STATEMENT, True))

    def GetOperationStatus(self, request):
        operation = self._operation(request)
        operation.ended.wait(0.05)  # The connector's own loop asks again with no pause.
        error = operation.error
        return t.TGetOperationStatusResp(_OK, operation.state, errorMessage=error, displayMessage=error)

    def CancelOperation(self, request):
        self._operation(request).cancel()
        return t.TCancelOperationResp(_OK)

    def CloseOperation(self, request):
        self._operations.pop(request.operationHandle.operationId.guid).end(_STATE.CLOSED_STATE)
        return t.TCloseOperationResp(_OK)

    def GetResultSetMetadata(self, request):
        schema, formats = self._operation(request).result.schema, t.TSparkRowSetType
        return t.TGetResultSetMetadataResp(
            _OK,
            t.TTableSchema([_column(position, column) for position, column in enumerate(schema)]),
            resultFormat=formats.ARROW_BASED_SET if self._bed.download_faults is None else formats.URL_BASED_SET,
            lz4Compressed=False,
            arrowSchema=schema.serialize().to_pybytes(),
        )

    def FetchResults(self, request):
        operation = self._operation(request)
        start, page = operation.fetched, operation.result.slice(operation.fetched, request.maxRows)
        operation.fetched += page.num_rows
        batches = [t.TSparkArrowBatch(batch.serialize().to_pybytes(), batch.num_rows) for batch in page.to_batches()]
        return t.TFetchResultsResp(
            _OK,
            hasMoreRows=operation.fetched < operation.result.num_rows,
            results=t.TRowSet(
                startRowOffset=start, rows=[], arrowBatches=batches, resultLinks=self._links(start, page)
            ),
            resultSetMetadata=self.GetResultSetMetadata(request),
        )

    def _links(self, start, page):
        if self._bed.download_faults is None:
            return None
        path, file = f"/files/{uuid.uuid4()}", pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_stream(file, page.schema) as writer:
            writer.write_table(page)
        self.files[path] = data = file.getvalue().to_pybytes()
        return [t.TSparkArrowResultLink(self._bed.url + path, 2**40, start, page.num_rows, len(data))]

    def _operation(self, request):
        return self._operations[request.operationHandle.operationId.guid]


def _handle():
    return t.THandleIdentifier(uuid.uuid4().bytes, uuid.uuid4().bytes)


def _column(position, column):
    family = str(column.type).replace("(", "<").replace("[", "<").split("<")[0]
    entry = t.TPrimitiveTypeEntry(getattr(t.TTypeId, _TYPE_IDS.get(family, "STRING") + "_TYPE"))
    if family == "decimal128":
        sizes = {"precision": column.type.precision, "scale": column.type.scale}
        entry.typeQualifiers = t.TTypeQualifiers({k: t.TTypeQualifierValue(i32Value=v) for k, v in sizes.items()})
    return t.TColumnDesc(column.name, t.TTypeDesc([t.TTypeEntry(primitiveEntry=entry)]), position + 1)
