//===- BQuant.td - The whole dialect -----------------------*- tablegen -*-===//
//
// The attribute definitions and the reference come from here, since a dialect
// has one attribute parser. Declarations come from each file on its own, so
// that a change to one rebuilds little.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_TD
#define BQUANT_TD

include "BQuantAttributes.td"
include "BQuantDispatchOps.td"
include "BQuantOps.td"
include "BQuantSchedule.td"

#endif // BQUANT_TD
