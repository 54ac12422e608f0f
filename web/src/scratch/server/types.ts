// The methods' params and results, as generated from schemas/. Types are not bundled, so only `tsc` reads that file.

export type * from "../../../../clients/typescript/src/generated/types";
