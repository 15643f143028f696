/** The least that makes an Excel workbook, for timing the reader. */
import { zipSync } from "fflate";

const SCHEMAS = "http://schemas.openxmlformats.org";
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;

const links = (type: string, target: string) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" Type="${RELATIONSHIPS}/${type}" Target="${target}"/></Relationships>`;
const cell = (text: string) =>
  Number.isNaN(Number(text)) ? `<c t="inlineStr"><is><t>${text}</t></is></c>` : `<c><v>${text}</v></c>`;

export function workbook(rows: string[][]): Buffer {
  const parts = {
    "[Content_Types].xml": `<Types xmlns="${SCHEMAS}/package/2006/content-types"/>`,
    "_rels/.rels": links("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": `<workbook xmlns:r="${RELATIONSHIPS}"><sheets><sheet name="Counts" sheetId="1" r:id="rId1"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": links("worksheet", "worksheets/sheet1.xml"),
    "xl/worksheets/sheet1.xml": `<worksheet><sheetData>${rows.map((row) => `<row>${row.map(cell).join("")}</row>`).join("")}</sheetData></worksheet>`,
  };
  return Buffer.from(
    zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, Buffer.from(xml)])), {
      level: 1,
    }),
  );
}
