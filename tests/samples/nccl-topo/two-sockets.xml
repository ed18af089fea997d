<system version="1">
  <cpu numaid="0">
    <pci class="0x060400">
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
    </pci>
    <pci class="0x060400">
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
    </pci>
  </cpu>
  <cpu numaid="1">
    <pci class="0x060400">
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
    </pci>
    <pci class="0x060400">
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
      <pci class="0x030200" vendor="0x10de" device="0x2330"/>
      <pci class="0x020700"/>
    </pci>
  </cpu>
</system>
