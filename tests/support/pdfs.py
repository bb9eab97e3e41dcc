"""PDFs as scanners, signature pads and form designers write them."""

import io
import zlib

import numpy as np
import pikepdf
from pikepdf import Name
from PIL import Image

from tests.support.scans import encoded


class Pdf:
    """Builds a PDF page by page. Sizes are in points."""

    def __init__(self):
        self.pdf = pikepdf.new()

    def image(self, pixels, codec="flate", **entries):
        height, width = pixels.shape[:2]
        if pixels.dtype == bool:
            entries["BitsPerComponent"] = 1
            data = np.packbits(pixels, axis=1).tobytes()
        else:
            entries["BitsPerComponent"] = 8
            data = pixels.tobytes()
        if not entries.get("ImageMask"):
            entries["ColorSpace"] = Name.DeviceRGB if pixels.ndim == 3 else Name.DeviceGray
        if codec == "flate":
            data, entries["Filter"] = zlib.compress(data), Name.FlateDecode
        elif codec == "png":
            rows = np.diff(pixels.reshape(height, -1), axis=0, prepend=np.uint8(0))
            data, entries["Filter"] = zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes()), Name.FlateDecode
            entries["DecodeParms"] = {"/Predictor": 15, "/Columns": width, "/Colors": rows.shape[1] // width}
        elif codec == "jpeg":
            data, entries["Filter"] = encoded(pixels, "JPEG", quality=90), Name.DCTDecode
        elif codec == "packed jpeg":
            data, entries["Filter"] = zlib.compress(encoded(pixels, "JPEG")), [Name.FlateDecode, Name.DCTDecode]
        elif codec == "jpeg 2000":
            data, entries["Filter"] = encoded(pixels, "JPEG2000", None), Name.JPXDecode
        elif codec == "fax":
            tiff = encoded(pixels < 128, "TIFF", compression="group4", strip_size=1 << 30)
            tags = Image.open(io.BytesIO(tiff)).tag_v2
            data, entries["Filter"] = tiff[tags[273][0] :][: tags[279][0]], Name.CCITTFaxDecode
            entries |= {"BitsPerComponent": 1, "DecodeParms": {"/K": -1, "/Columns": width}}
        return self.pdf.make_stream(data, Subtype=Name.Image, Width=width, Height=height, **entries)

    def drawing(self, content, box=(0, 0, 1, 1), matrix=(1, 0, 0, 1, 0, 0), **named):
        """A form object."""
        resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(**named))
        return self.pdf.make_stream(content.encode(), Subtype=Name.Form, BBox=box, Matrix=matrix, Resources=resources)

    def page(self, size, content="", **named):
        page = self.pdf.add_blank_page(page_size=size)
        font = pikepdf.Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(**named), Font=pikepdf.Dictionary(F=font))
        page.Contents = self.pdf.make_stream(zlib.compress(content.encode()), Filter=Name.FlateDecode)
        return page

    def scan(self, size, image, more="", **named):
        """A page that one image fills."""
        return self.page(size, f"q {size[0]} 0 0 {size[1]} 0 0 cm /Scan Do Q {more}", Scan=image, **named)

    def annotate(self, page, subtype, rectangle, appearance=None, **entries):
        if appearance is not None:
            entries["AP"] = pikepdf.Dictionary(N=appearance)
        annotation = pikepdf.Dictionary(Type=Name.Annot, Subtype=Name(f"/{subtype}"), Rect=rectangle, F=4, **entries)
        annotation = self.pdf.make_indirect(annotation)
        page.Annots = [*page.get("/Annots", []), annotation]
        return annotation

    def field(self, page, field_type, name, rectangle, appearance=None, **entries):
        widget = self.annotate(page, "Widget", rectangle, appearance, FT=Name(f"/{field_type}"), T=name, **entries)
        listed = self.pdf.Root.AcroForm.Fields if "/AcroForm" in self.pdf.Root else []
        self.pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[*listed, widget])
        return widget

    def saved(self, **options):
        out = io.BytesIO()
        if "encryption" not in options:
            options |= {"compress_streams": False, "stream_decode_level": pikepdf.StreamDecodeLevel.none}
        self.pdf.save(out, **options)
        return out.getvalue()
