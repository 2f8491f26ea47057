// The tabs of a capture's page, in the order of its menu. The first opens by default.

import { communicationTab } from "podlake/tabs/communication";
import { environmentTab } from "podlake/tabs/environment";
import { headroomTab } from "podlake/tabs/headroom";
import { inputTab } from "podlake/tabs/input";
import { kernelsTab } from "podlake/tabs/kernels";
import { memoryTab } from "podlake/tabs/memory";
import { memoryViewerTab } from "podlake/tabs/memory_viewer";
import { modelTab } from "podlake/tabs/model";
import { opProfileTab } from "podlake/tabs/op_profile";
import { opsTab } from "podlake/tabs/ops";
import { podTab } from "podlake/tabs/pod";
import { programsTab } from "podlake/tabs/programs";
import { rooflineTab } from "podlake/tabs/roofline";
import { servingTab } from "podlake/tabs/serving";
import { summaryTab } from "podlake/tabs/summary";
import { tfDataTab } from "podlake/tabs/tf_data";
import { timelineTab } from "podlake/tabs/timeline";

export const TABS = [
  summaryTab,
  timelineTab,
  servingTab,
  podTab,
  communicationTab,
  inputTab,
  tfDataTab,
  headroomTab,
  modelTab,
  programsTab,
  opsTab,
  kernelsTab,
  opProfileTab,
  rooflineTab,
  memoryTab,
  memoryViewerTab,
  environmentTab,
];
