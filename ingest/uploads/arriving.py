"""Django keeps a large upload in two temporary files: the request's body, and then the file that was in it.

In an encrypted archive, these two classes seal both.
"""

import io
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.core.exceptions import RequestAborted
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, StopFutureHandlers
from django.core.handlers.asgi import ASGIHandler

from conversations.keys import vault
from conversations.lib import home
from conversations.truth.spool import SealedSpool


class SealingASGIHandler(ASGIHandler):
    """Serves an encrypted archive. A body that does not arrive in one piece is sealed as it comes."""

    async def read_body(self, receive: Any) -> IO[bytes]:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestAborted
        if not message.get("more_body"):
            return io.BytesIO(message.get("body", b""))
        spool = SealedSpool(home.state())
        try:
            while message["type"] != "http.disconnect":
                await sync_to_async(spool.write, thread_sensitive=False)(message.get("body", b""))
                if not message.get("more_body"):
                    return spool.reader()
                message = await receive()
            raise RequestAborted
        except BaseException:
            spool.close()
            raise


class SealingUploadHandler(FileUploadHandler):
    """It comes after Django's handler for small files, and leaves a plain archive's to the one for large files."""

    spool: SealedSpool | None = None

    def new_file(self, *arguments: Any, **options: Any) -> None:
        super().new_file(*arguments, **options)
        if vault.is_encrypted(home.folder()):
            self.spool = SealedSpool(home.state())
            raise StopFutureHandlers

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes | None:
        if self.spool is None:
            return raw_data
        self.spool.write(raw_data)
        return None

    def file_complete(self, file_size: int) -> "UploadedFile[bytes] | None":
        if self.spool is None:
            return None
        return UploadedFile(self.spool.reader(), self.file_name, self.content_type, file_size)

    def upload_interrupted(self) -> None:
        if self.spool:
            self.spool.close()
